// SPDX-License-Identifier: BSD-3-Clause
// Where in the user's source an MPI call was made.
#pragma once

#include "ompi/mca/osc/nbx/check/symbols.hpp"

#include <mutex>
#include <unordered_map>
#include <unordered_set>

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
        Owner owner;
        Place place;
    };

    Frame frame_at(std::uintptr_t address);
    Place intern(std::string text) { return &*texts_.insert(std::move(text)).first; }

    std::mutex mutex_;
    Symbols symbols_;
    std::unordered_map<std::uintptr_t, Frame> frames_;
    std::unordered_set<std::string> texts_;
};

} // namespace nbx::osc::check
