// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/window_memory.hpp"

#include "ompi/mca/osc/nbx/check/race/own_memory.hpp"

#include <utility>

namespace nbx::osc::check {
namespace {

constexpr Budget::Time cost_of_changed_byte{10};

// Makes `old` equal to `now`, and notes where it was not.
void update(std::span<std::byte> old, const std::byte *now, Address start, WindowMemory::Changes &changes)
{
    constexpr std::size_t line = 64;
    for (std::size_t from = 0; from < old.size(); from += line) {
        const std::size_t to = std::min(old.size(), from + line);
        if (std::memcmp(&old[from], now + from, to - from) == 0) {
            continue;
        }
        for (std::size_t offset = from; offset < to; ++offset) {
            if (std::exchange(old[offset], now[offset]) == now[offset]) {
                continue;
            }
            if (changes.blocks.empty() || changes.blocks.back().end != start + offset) {
                changes.blocks.push_back({start + offset, start + offset});
            }
            ++changes.blocks.back().end;
            changes.values.push_back(now[offset]);
        }
    }
}

// Keeps every other block and the last, since halos lie at both ends of an array.
void thin_out(WindowMemory::Changes &changes)
{
    WindowMemory::Changes kept;
    auto value = changes.values.begin();
    for (std::size_t index = 0; index < changes.blocks.size(); ++index) {
        const auto end = value + static_cast<std::ptrdiff_t>(changes.blocks[index].size());
        if (index % 2 == 0 || index + 1 == changes.blocks.size()) {
            kept.blocks.push_back(changes.blocks[index]);
            kept.values.insert(kept.values.end(), value, end);
        }
        value = end;
    }
    changes = std::move(kept);
}

} // namespace

template <typename Wanted>
bool WindowMemory::any_meets(const Block &block, Wanted wanted) const noexcept
{
    return block.start < block.end &&
           std::any_of(regions_.lower_bound(block.start - std::min(block.start, longest_)),
                       regions_.lower_bound(block.end), [&](const auto &entry) {
                           return entry.second.block.meets(block) && wanted(entry.second);
                       });
}

bool WindowMemory::meets(const Block &block) const noexcept
{
    return any_meets(block, [](const Region &) { return true; });
}

// Memory that is in two windows is watched for the first alone.
void WindowMemory::add(Key window, const Block &block, Use use)
{
    const bool is_taken =
        any_meets(block, [](const Region &other) { return other.use == Use::shared || !other.copy.empty(); });
    const bool is_known =
        any_meets(block, [&](const Region &other) { return other.window == window && other.block == block; });
    if (block.size() == 0 || is_known) {
        return;
    }
    longest_ = std::max(longest_, block.size());
    Region &region = regions_.emplace(block.start, Region{window, block, use})->second;
    if (use == Use::own && !is_taken && copied_bytes_ + block.size() <= max_copied_bytes &&
        budget_.allows()) {
        budget_.spend(Budget::cost_of_copy(1, block.size()));
        region.copy.resize(block.size());
        copied_bytes_ += block.size();
        if (!read_own({&block, 1}, region.copy.data())) {
            unwatch(region);
        }
    }
}

void WindowMemory::unwatch(Region &region) noexcept
{
    copied_bytes_ -= std::exchange(region.copy, {}).size();
}

void WindowMemory::remove(Key window, Address start)
{
    for (auto [entry, end] = regions_.equal_range(start); entry != end; ++entry) {
        if (entry->second.window == window) {
            unwatch(entry->second);
            regions_.erase(entry);
            return;
        }
    }
}

void WindowMemory::remove(Key window)
{
    std::erase_if(regions_, [&](const auto &entry) {
        copied_bytes_ -= entry.second.window == window ? entry.second.copy.size() : 0;
        return entry.second.window == window;
    });
}

void WindowMemory::compare(Region &region, Changes &changes)
{
    for (std::size_t offset = 0; offset < region.copy.size(); offset += chunk_.size()) {
        const std::span old =
            std::span{region.copy}.subspan(offset, std::min(chunk_.size(), region.copy.size() - offset));
        const Block part{region.block.start + offset, region.block.start + offset + old.size()};
        budget_.spend(Budget::cost_of_copy(1, old.size()));
        if (!read_own({&part, 1}, chunk_.data())) {
            unwatch(region);
        } else if (std::memcmp(old.data(), chunk_.data(), old.size()) != 0) {
            const std::size_t known = changes.values.size();
            update(old, chunk_.data(), part.start, changes);
            budget_.spend(cost_of_changed_byte * (changes.values.size() - known));
        }
        while (changes.blocks.size() > max_changed_blocks) {
            thin_out(changes);
        }
    }
}

std::optional<WindowMemory::Changes> WindowMemory::scan()
{
    Changes changes;
    if (copied_bytes_ == 0) {
        return changes;
    }
    if (!budget_.allows()) {
        return std::nullopt;
    }
    for (auto &[start, region] : regions_) {
        compare(region, changes);
    }
    if (changes.values.size() > max_values) {
        changes.values.clear();
    }
    return changes;
}

} // namespace nbx::osc::check
