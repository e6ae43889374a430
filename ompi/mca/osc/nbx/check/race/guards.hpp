// SPDX-License-Identifier: BSD-3-Clause
// Guards on an operation's origin buffers, which the program must leave alone until it is complete.
#pragma once

#include "ompi/mca/osc/nbx/check/places.hpp"
#include "ompi/mca/osc/nbx/check/race/events.hpp"
#include "ompi/mca/osc/nbx/check/race/watchpoint.hpp"

#include <optional>

namespace nbx::osc::check {

// What a guard has found. Without a place, it is only known to be before the present call.
struct Misuse {
    BufferRace::Kind kind;
    std::uint64_t offset;
    Place place = nullptr;
};

// Keeps a copy of what the operation sends.
class SourceGuard {
public:
    static std::optional<SourceGuard> copy(Blocks blocks);

    const Blob &bytes() const noexcept { return bytes_; }
    std::optional<Misuse> check() const;

private:
    Blocks blocks_;
    Blob bytes_;
};

// The operation fetches into our memory, and the program's buffer gets the data only at the completion. Until
// then it holds poison, so every access to it is the program's own, and a read gets wrong data even on one
// host.
class ResultGuard {
public:
    explicit ResultGuard(Blocks blocks) : blocks_{std::move(blocks)}, fetched_(size_of(blocks_)) {}

    const Blocks &blocks() const noexcept { return blocks_; }
    std::span<std::byte> destination() noexcept { return fetched_; }

    void poison() const;
    void watch();
    bool is_watching() const noexcept { return !watchpoints_.empty(); }
    // Ends the watch.
    std::optional<Misuse> find_touch(Places &places);
    std::optional<Misuse> find_store();
    void deliver();

private:
    Blob poison_bytes() const;

    Blocks blocks_;
    Blob fetched_;
    Blob overwritten_; // the buffer, if the program has stored to it
    std::vector<std::unique_ptr<Watchpoint>> watchpoints_;
};

} // namespace nbx::osc::check
