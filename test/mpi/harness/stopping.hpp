// Ranks that take no part for a while. Pretend hosts share their process numbers, so this works across them.
#pragma once

#include "harness/handles.hpp"

#include <gtest/gtest.h>

#include <semaphore.h>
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

// Collective. Rank 0 takes the action while all of `target` is stopped, its progress thread too.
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

// Collective. Rank 0 takes the action while rank 1 stays outside MPI, which it leaves after its `last_calls`.
inline void while_outside_mpi(
    MPI_Comm comm, const std::function<void()> &action, const std::function<void()> &last_calls = [] {})
{
    static sem_t signalled;
    sem_init(&signalled, 0, 0);
    const auto old_handler = std::signal(SIGUSR2, [](int) { sem_post(&signalled); });
    const auto processes = gather_from_all(getpid(), comm);
    const auto await_signal = [] {
        while (sem_wait(&signalled) != 0) {
        }
    };
    if (rank_in(comm) == 0) {
        await_signal();
        action();
        kill(static_cast<pid_t>(processes[1]), SIGUSR2);
    } else if (rank_in(comm) == 1) {
        last_calls();
        kill(static_cast<pid_t>(processes[0]), SIGUSR2);
        await_signal();
    }
    (void)std::signal(SIGUSR2, old_handler);
}

} // namespace nbx::test
