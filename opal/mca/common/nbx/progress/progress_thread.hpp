// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/progress/wakeup_worker.hpp"
#include "opal/mca/common/nbx/shm/local_socket.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

#include <atomic>
#include <optional>
#include <span>

#include <pthread.h>

namespace nbx {

// Polls the workers while the program computes outside MPI. It sleeps until the PollTimer expires, or a peer
// wakes it: on this host through the LocalSocket, across TCP through the WakeupSocket, and otherwise through
// the WakeupWorker. It also gives `shared_memory`, the shared heap's file, to local peers that ask.
class ProgressThread : Immovable {
public:
    static Result<std::unique_ptr<ProgressThread>> start(const Context &context,
                                                         const Descriptor &shared_memory,
                                                         std::span<const std::unique_ptr<Worker>> workers,
                                                         const JobSize &job);
    ~ProgressThread();

    // Ends the thread. False if the wake-up worker cannot be destroyed, so that the context must be leaked.
    bool stop() noexcept;

    const LocalSocket::Address &socket_address() const noexcept { return socket_.address(); }
    const WakeupSocket &wakeup_socket() const noexcept { return wakeup_socket_; }
    Blob wakeup_address() const { return wakeup_ ? wakeup_->address() : Blob{}; }
    std::uint64_t wake_ups() const noexcept { return wake_ups_.load(std::memory_order_relaxed); }

    PollTimer &poll_timer() noexcept { return timer_; }

private:
    std::optional<Reason> open_descriptors(const Context &context, const JobSize &job);
    std::optional<Reason> spawn();
    void run() noexcept;
    void sleep_until_woken() noexcept;
    bool sleep() noexcept;
    void serve() noexcept;
    void make_timed_polls() noexcept;

    std::span<const std::unique_ptr<Worker>> workers_;
    std::vector<Worker *> locked_workers_;
    unsigned wake_ups_to_linger_ = 0;
    const Descriptor *shared_memory_ = nullptr;
    LocalSocket socket_;
    PollTimer timer_;
    WakeupSocket wakeup_socket_;
    std::optional<WakeupWorker> wakeup_;
    std::atomic<bool> stopping_{false};
    std::atomic<std::uint64_t> wake_ups_{0};
    std::optional<pthread_t> thread_;
};

} // namespace nbx
