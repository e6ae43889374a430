// SPDX-License-Identifier: BSD-3-Clause
// The memory of this rank's windows. Comparing it with a copy finds the rank's own stores, with no help from
// the compiler and no signal handler.
#pragma once

#include "ompi/mca/osc/nbx/check/race/budget.hpp"
#include "ompi/mca/osc/nbx/check/race/events.hpp"

#include <map>
#include <optional>

namespace nbx::osc::check {

class WindowMemory {
public:
    struct Changes {
        Blocks blocks;
        Blob values; // empty if they are too many
    };
    enum class Use : std::uint8_t {
        own,    // only this process stores to it
        shared, // others may too, so a change there means nothing
    };

    void add(Key window, const Block &block, Use use);
    void remove(Key window, Address start);
    void remove(Key window);

    bool meets(const Block &block) const noexcept;
    // What has changed since the last scan. Empty if there is no time for one now.
    std::optional<Changes> scan();

private:
    static constexpr std::size_t max_copied_bytes = 64 << 20;
    static constexpr std::size_t max_changed_blocks = 1 << 14;
    static constexpr std::size_t max_values = 1 << 20;

    struct Region {
        Key window;
        Block block;
        Use use;
        Blob copy{}; // empty if it is not watched
    };

    template <typename Wanted>
    bool any_meets(const Block &block, Wanted wanted) const noexcept;
    void unwatch(Region &region) noexcept;
    void compare(Region &region, Changes &changes);

    std::multimap<Address, Region> regions_;
    std::uint64_t longest_ = 0;
    std::size_t copied_bytes_ = 0;
    Blob chunk_ = Blob(64 << 10);
    Budget budget_{0.05};
};

} // namespace nbx::osc::check
