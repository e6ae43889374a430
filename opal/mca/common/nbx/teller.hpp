// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/reason.hpp"

#include <mutex>
#include <set>

namespace nbx {

// Keeps a message from being printed twice, even by ranks that share no communicator.
class Teller {
public:
    // Whether no process of the job on this host has yet told of this. If so, the caller must.
    bool claim(std::string_view subject, const Reason &reason);
    // Notes that a rank elsewhere has, for the sake of this host's other ranks.
    void hear(std::string_view subject, const Reason &reason) { claim(subject, reason); }

private:
    std::mutex mutex_;
    std::set<std::size_t> told_;
};

} // namespace nbx
