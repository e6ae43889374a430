// SPDX-License-Identifier: BSD-3-Clause
// Where in the user's source an MPI call was made.
#pragma once

#include "ompi/mca/osc/nbx/check/symbols.hpp"

#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace nbx::osc::check {

// The text of a place. There is one for each place, and it lasts as long as its Places.
using Place = const std::string *;

// Any thread may call these.
class Places {
public:
    // The innermost caller that is neither MPI nor a runtime on top of it, such as OpenCoarrays, Global
    // Arrays or mpi4py. It may wait for Python's interpreter lock, so the caller must hold no lock.
    Place of_this_call();
    // Null for an instruction of the C library, MPI or UCX. Those also read beside the bytes that they need.
    Place of_instruction(std::uintptr_t address);

private:
    enum class Owner : std::uint8_t { user, runtime, mpi4py };
    struct Frame {
        Owner owner = Owner::runtime;
        Place place = nullptr;
    };
    // The way up the stack to the user's frame.
    struct Walk {
        std::vector<std::pair<const std::uintptr_t *, std::uintptr_t>> returns; // where each address lay
        Frame last;

        bool is_repeated() const noexcept;
    };

    Frame frame_at(std::uintptr_t address);
    Walk unwind();
    Frame caller_from(const void *stack);
    Place intern(std::string text) { return &*texts_.insert(std::move(text)).first; }

    std::mutex mutex_;
    Symbols symbols_;
    std::unordered_map<std::uintptr_t, Frame> frames_;
    std::unordered_map<const void *, std::vector<Walk>> walks_; // by the stack pointer
    std::unordered_set<std::string> texts_;
};

} // namespace nbx::osc::check
