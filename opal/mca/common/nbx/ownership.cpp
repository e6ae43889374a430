// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ownership.hpp"

#include "opal/mca/common/nbx/spin.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace nbx {
namespace {

bool membarrier(int command) noexcept
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

} // namespace

// Where membarrier is forbidden, as under some seccomp profiles, the program pays for its own fence.
Ownership::Ownership() noexcept : biased_{membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)} {}

void Ownership::wait_and_lock() noexcept
{
    spin_until([this] { return try_lock(); });
}

bool Ownership::try_borrow() noexcept
{
    if (program_inside_.load(std::memory_order_relaxed)) {
        return false;
    }
    program_knocks_.store(false, std::memory_order_relaxed);
    helper_inside_.store(true);
    const bool fenced = !biased() || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    if (!fenced || program_inside_.load()) {
        give_back();
        return false;
    }
    return true;
}

} // namespace nbx
