// SPDX-License-Identifier: BSD-3-Clause
// The one-sided writes that may have reached a rank's memory since it last looked for changes there. A change
// that none of them explains is the rank's own store.
#pragma once

#include "ompi/mca/osc/nbx/check/race/history.hpp"

#include <set>

namespace nbx::osc::check {

class Landings {
public:
    void add(RecordPtr write);
    // `values` has the bytes that the changed blocks now hold, or is empty.
    Blocks unexplained(const Blocks &changed, const Blob &values) const;
    // The bytes of the short accumulates.
    Blocks atomic_flags() const;
    // The rank has looked, and these writes had landed before that.
    void retire(const Clock &landed);

    std::span<const RecordPtr> writes() const noexcept { return writes_; }

private:
    static constexpr std::size_t max_writes = 2048;
    static constexpr std::size_t max_blocks = 1 << 18;

    // Stands for writes that were too many to keep.
    struct Summary {
        Block hull;
        Clock done{};
        std::set<std::pair<Rank, std::shared_ptr<Time>>> incomplete{};

        void take_in_completed();
    };

    void summarise();

    std::vector<RecordPtr> writes_;
    std::size_t blocks_ = 0;
    std::optional<Summary> summary_;
};

} // namespace nbx::osc::check
