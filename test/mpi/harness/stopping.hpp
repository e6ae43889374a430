#pragma once

#include "harness/handles.hpp"

#include <gtest/gtest.h>

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <thread>

namespace nbx::test {

inline bool is_stopped(pid_t process)
{
    std::string status;
    std::getline(std::ifstream{"/proc/" + std::to_string(process) + "/stat"}, status);
    return status.find(") T ") != std::string::npos;
}

// Collective, on one host. Rank 0 takes the action while all of `target` is stopped, its progress thread too.
inline void while_stopped(int target, MPI_Comm comm, const std::function<void()> &action)
{
    const auto process = static_cast<pid_t>(gather_from_all(getpid(), comm)[target]);
    if (rank_in(comm) == 0) {
        notify(target, comm);
        while (!is_stopped(process)) {
            std::this_thread::yield();
        }
        action();
        EXPECT_TRUE(is_stopped(process));
        kill(process, SIGCONT);
    } else if (rank_in(comm) == target) {
        await_notice(0, comm);
        (void)std::raise(SIGSTOP);
    }
}

} // namespace nbx::test
