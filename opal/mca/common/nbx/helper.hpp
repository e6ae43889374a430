// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/doorbell.hpp"
#include "opal/mca/common/nbx/local_socket.hpp"

#include <atomic>
#include <optional>
#include <span>

#include <pthread.h>

namespace nbx {

class Worker;

// A thread that serves the workers while the program computes outside MPI. It sleeps until an origin has
// waited too long and rings: a neighbour through the local socket, anyone else through the doorbell. It also
// has an alarm, for messages that the program has left unsent, and it gives `shared_memory` to the neighbours
// that ask.
class Helper {
public:
    static Result<std::unique_ptr<Helper>> start(const Context &context, const Descriptor &shared_memory,
                                                 std::span<const std::unique_ptr<Worker>> workers);
    Helper() = default;
    Helper(const Helper &) = delete;
    Helper &operator=(const Helper &) = delete;
    ~Helper();

    // Ends the thread. False if the doorbell did not settle, and its context must be left behind.
    bool stop() noexcept;

    const LocalSocket::Address &socket_address() const noexcept { return socket_.address(); }
    const Blob &doorbell_address() const noexcept { return doorbell_.address(); }
    std::uint64_t wake_ups() const noexcept { return wake_ups_.load(std::memory_order_relaxed); }

    // In about a millisecond, and from then on, polls each worker for as long as it wants visits.
    void set_alarm() noexcept;

private:
    std::optional<Reason> open_bells(const Context &context);
    std::optional<Reason> spawn();
    void run() noexcept;
    void sleep_until_rung() noexcept;
    void serve() noexcept;
    void visit() noexcept;

    std::span<const std::unique_ptr<Worker>> workers_;
    std::vector<Worker *> borrowed_;
    const Descriptor *shared_memory_ = nullptr;
    LocalSocket socket_;
    Descriptor alarm_;
    std::atomic<bool> alarm_is_set_{false};
    Doorbell doorbell_;
    std::atomic<bool> stopping_{false};
    std::atomic<std::uint64_t> wake_ups_{0};
    std::optional<pthread_t> thread_;
};

} // namespace nbx
