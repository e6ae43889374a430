// SPDX-License-Identifier: BSD-3-Clause
// Walking the blocks of a datatype.
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace nbx::osc {

// Addresses are integers that wrap, since MPI_BOTTOM plus a displacement is no valid pointer arithmetic.
using Address = std::uint64_t;

inline Address address_of(const void *pointer) noexcept
{
    return reinterpret_cast<std::uintptr_t>(pointer);
}

inline std::byte *pointer_to(Address address) noexcept
{
    return reinterpret_cast<std::byte *>(address); // NOLINT(performance-no-int-to-ptr)
}

// `count` blocks of `length` bytes, `stride` apart.
struct Run {
    Address address = 0;
    std::int64_t stride = 0;
    std::uint64_t length = 0;
    std::uint64_t count = 0;

    std::uint64_t bytes() const noexcept { return length * count; }
    Address block(std::uint64_t index) const noexcept
    {
        return address + index * static_cast<std::uint64_t>(stride);
    }
};

// A position in a layout. It keeps the layout alive, so it may outlive the datatype. A layout of one run,
// such as a vector or a two-dimensional subarray, needs no allocation.
class Cursor {
public:
    using Nodes = std::vector<nbx_node_t>;

    Cursor() = default;
    explicit Cursor(const Run &run) noexcept : run_{run} {}
    Cursor(Address address, std::uint64_t bytes) noexcept : run_{address, 0, bytes, 1} {}
    Cursor(const void *pointer, std::uint64_t bytes) noexcept : Cursor{address_of(pointer), bytes} {}
    // No node may be empty.
    Cursor(Nodes nodes, Address base);

    // What is left of the current block if we are inside it, or else of the current run. Empty at the end.
    Run front() const noexcept
    {
        return done_in_block_ == 0 ? run_
                                   : Run{run_.address + done_in_block_, 0, run_.length - done_in_block_, 1};
    }
    bool is_one_block() const noexcept { return run_.count <= 1 && nodes_ == nullptr; }
    std::uint64_t min_block() const noexcept;

    // Steps over `count` pieces of `length` bytes: whole blocks of front(), or parts of its first.
    void advance(std::uint64_t length, std::uint64_t count) noexcept
    {
        if (length != run_.length) {
            done_in_block_ += length * count;
            if (done_in_block_ != run_.length) {
                return;
            }
            done_in_block_ = 0;
            count = 1;
        }
        run_.address = run_.block(count);
        run_.count -= count;
        if (run_.count == 0 && nodes_ != nullptr) {
            load_next_run();
        }
    }

    // Steps over as much of front() as fits in `max_bytes`, which is not 0, and returns that.
    Run take(std::uint64_t max_bytes) noexcept
    {
        Run run = front();
        if (run.bytes() > max_bytes) {
            run.length = std::min(run.length, max_bytes);
            run.count = max_bytes / run.length;
        }
        advance(run.length, run.count);
        return run;
    }

    void skip(std::uint64_t bytes) noexcept
    {
        while (bytes != 0) {
            bytes -= take(bytes).bytes();
        }
    }

    // Moves everything that is left.
    void shift(Address distance) noexcept
    {
        run_.address += distance;
        base_ += distance;
    }

private:
    struct Loop {
        std::size_t first;
        std::size_t end;
        std::uint64_t round;
    };

    void load_next_run() noexcept;
    void end_round() noexcept;

    Run run_;
    std::uint64_t done_in_block_ = 0;
    std::shared_ptr<const Nodes> nodes_;
    std::size_t next_node_ = 0;
    Address base_ = 0;
    std::vector<Loop> loops_; // sized for the deepest nesting; the first `depth_` are open
    std::size_t depth_ = 0;
};

} // namespace nbx::osc
