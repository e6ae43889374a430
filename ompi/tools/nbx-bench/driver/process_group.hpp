// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/handle.hpp"

#include <sys/types.h>

namespace nbx::bench {

// The processes of a child's group, such as a wrapper script and the launcher behind it. They end with this
// object, or when a signal ends us: all get SIGTERM, and SIGKILL if they are still there a few seconds later.
class ProcessGroup : Immovable {
public:
    // The child must have made its group already. Only this object may reap it.
    explicit ProcessGroup(pid_t leader);
    ~ProcessGroup();

private:
    pid_t id_;
};

// To be called before a child is made.
void prepare_for_process_groups();

} // namespace nbx::bench
