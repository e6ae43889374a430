// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/process_group.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <span>
#include <vector>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace nbx::bench {
namespace {

constexpr std::array fatal_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

// The handler reads this, so it changes only while the signals are blocked.
std::vector<pid_t> live_groups;

sigset_t fatal_set() noexcept
{
    sigset_t set;
    sigemptyset(&set);
    for (const int number : fatal_signals) {
        sigaddset(&set, number);
    }
    return set;
}

// Reaps the members that have ended. While one is left, no other group can get the id.
bool has_members(pid_t group) noexcept
{
    pid_t reaped = 0;
    while ((reaped = waitpid(-group, nullptr, WNOHANG)) > 0) {
    }
    return reaped == 0;
}

// A launcher needs a moment to end its ranks. A signal handler calls this too.
void end_groups(std::span<const pid_t> groups) noexcept
{
    constexpr int grace_milliseconds = 5000;
    constexpr int nap_milliseconds = 5;
    for (const int number : {SIGTERM, SIGKILL}) {
        for (const pid_t group : groups) {
            if (has_members(group)) {
                kill(-group, number);
            }
        }
        for (int waited = 0;
             waited < grace_milliseconds && std::any_of(groups.begin(), groups.end(), has_members);
             waited += nap_milliseconds) {
            poll(nullptr, 0, nap_milliseconds);
        }
    }
}

// An interrupt at the terminal does not reach the groups, which are in other sessions.
void end_groups_and_die(int number)
{
    end_groups(live_groups);
    std::signal(number, SIG_DFL);
    std::raise(number);
}

} // namespace

BlockedSignals::BlockedSignals() noexcept
{
    const sigset_t set = fatal_set();
    sigprocmask(SIG_BLOCK, &set, &before_);
}

void BlockedSignals::restore() const noexcept
{
    sigprocmask(SIG_SETMASK, &before_, nullptr);
}

void prepare_for_process_groups()
{
    // A launcher whose wrapper has ended then becomes our child, so that we can wait for it.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const int number : fatal_signals) {
        struct sigaction action = {};
        sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) { // as under nohup
            action.sa_handler = end_groups_and_die;
            action.sa_mask = fatal_set();
            sigaction(number, &action, nullptr);
        }
    }
}

ProcessGroup::ProcessGroup(pid_t leader) : id_{leader}
{
    live_groups.push_back(id_);
}

// The handler must not signal the group again meanwhile: at a second SIGTERM, mpirun abandons its ranks.
ProcessGroup::~ProcessGroup()
{
    const BlockedSignals blocked;
    end_groups({&id_, 1});
    std::erase(live_groups, id_);
}

} // namespace nbx::bench
