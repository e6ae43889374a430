// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/handle.hpp"

#include <csignal>

#include <sys/types.h>

namespace nbx::bench {

// Holds back the signals at which we end the groups.
class BlockedSignals : Immovable {
public:
    BlockedSignals() noexcept;
    ~BlockedSignals() { restore(); }

    void restore() const noexcept;

private:
    sigset_t before_{};
};

// The processes of a child's group, such as a wrapper script and the launcher behind it. They end with this
// object, or when a signal ends us: all get SIGTERM, and SIGKILL if they are still there a few seconds later.
class ProcessGroup : Immovable {
public:
    // The child must have made its group already, and signals must have been blocked since before the fork.
    // Only this object may reap it.
    explicit ProcessGroup(pid_t leader);
    ~ProcessGroup();

private:
    pid_t id_;
};

// To be called before a child is made.
void prepare_for_process_groups();

} // namespace nbx::bench
