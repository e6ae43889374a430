// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/guards.hpp"

#include "ompi/mca/osc/nbx/check/race/own_memory.hpp"

namespace nbx::osc::check {
namespace {

// Empty if the blocks hold the expected bytes. If they are no longer mapped, every byte differs.
Blob read_if_changed(const Blocks &blocks, const Blob &expected)
{
    Blob now(expected.size());
    if (!read_own(blocks, now.data())) {
        std::ranges::transform(expected, now.begin(), [](std::byte byte) { return ~byte; });
    }
    return std::memcmp(now.data(), expected.data(), now.size()) == 0 ? Blob{} : now;
}

std::uint64_t first_difference(const Blob &one, const Blob &other) noexcept
{
    return std::ranges::mismatch(one, other).in1 - one.begin();
}

} // namespace

std::optional<SourceGuard> SourceGuard::copy(Blocks blocks)
{
    SourceGuard guard;
    guard.bytes_.resize(size_of(blocks));
    guard.blocks_ = std::move(blocks);
    return read_own(guard.blocks_, guard.bytes_.data()) ? std::optional{std::move(guard)} : std::nullopt;
}

std::optional<Misuse> SourceGuard::check() const
{
    const Blob now = read_if_changed(blocks_, bytes_);
    return now.empty()
               ? std::nullopt
               : std::optional{Misuse{BufferRace::Kind::source_changed, first_difference(now, bytes_)}};
}

// A NaN as a float and as a double, and an unlikely integer.
Blob ResultGuard::poison_bytes() const
{
    constexpr std::uint32_t poison = 0xfff5dea5;
    Blob bytes(round_up(fetched_.size(), sizeof poison));
    for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof poison) {
        store(&bytes[offset], poison);
    }
    bytes.resize(fetched_.size());
    return bytes;
}

void ResultGuard::poison() const
{
    write_own(blocks_, poison_bytes().data());
}

void ResultGuard::watch()
{
    const auto add = [&](const Block &word) {
        if (auto watchpoint = Watchpoint::set(word)) {
            watchpoints_.push_back(std::move(watchpoint));
        }
    };
    const Block first = Watchpoint::first_word(blocks_.front());
    add(first);
    if (const Block last = Watchpoint::last_word(blocks_.back()); is_watching() && !last.meets(first)) {
        add(last);
    }
}

std::optional<Misuse> ResultGuard::find_touch(Places &places)
{
    for (const auto watchpoints = std::move(watchpoints_); const auto &watchpoint : watchpoints) {
        const Block &word = watchpoint->word();
        for (const std::uintptr_t instruction : watchpoint->hits()) {
            if (const Place place = places.of_instruction(instruction)) {
                const std::uint64_t offset =
                    word.start == blocks_.front().start ? 0 : fetched_.size() - word.size();
                return Misuse{BufferRace::Kind::result_touched, offset, place};
            }
        }
    }
    return std::nullopt;
}

std::optional<Misuse> ResultGuard::find_store()
{
    const Blob poison = poison_bytes();
    overwritten_ = read_if_changed(blocks_, poison);
    return overwritten_.empty() ? std::nullopt
                                : std::optional{Misuse{BufferRace::Kind::result_written,
                                                       first_difference(overwritten_, poison)}};
}

// The program's stores stay, since the memory may be a stack frame that has other contents by now.
void ResultGuard::deliver()
{
    const Blob poison = overwritten_.empty() ? Blob{} : poison_bytes();
    for (std::size_t offset = 0; offset < poison.size(); ++offset) {
        fetched_[offset] = overwritten_[offset] == poison[offset] ? fetched_[offset] : overwritten_[offset];
    }
    write_own(blocks_, fetched_.data());
}

} // namespace nbx::osc::check
