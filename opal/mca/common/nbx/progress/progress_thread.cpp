// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/progress/progress_thread.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include <poll.h>
#include <unistd.h>

namespace nbx {
namespace {

using Clock = std::chrono::steady_clock;

// A UCP worker takes milliseconds to make. A job on one host does without, unless a job that it connects to
// later would have no other way to wake it.
bool needs_wakeup_worker(const Context &context, const JobSize &job, const WakeupSocket &socket)
{
    const auto leaves_host = [](const Transport &transport) {
        return transport.is_network() && transport.device != "lo";
    };
    return job.ranks > job.ranks_on_host ||
           (!socket.address() &&
            std::any_of(context.transports().begin(), context.transports().end(), leaves_host));
}

} // namespace

Result<std::unique_ptr<ProgressThread>>
ProgressThread::start(const Context &context, const Descriptor &shared_memory,
                      std::span<const std::unique_ptr<Worker>> workers, const JobSize &job)
{
    auto progress_thread = std::make_unique<ProgressThread>();
    progress_thread->workers_ = workers;
    progress_thread->shared_memory_ = &shared_memory;
    progress_thread->locked_workers_.reserve(workers.size());
    if (auto failure = progress_thread->open_descriptors(context, job)) {
        return *failure;
    }
    if (auto failure = progress_thread->spawn()) {
        return *failure;
    }
    return progress_thread;
}

ProgressThread::~ProgressThread()
{
    stop();
}

bool ProgressThread::stop() noexcept
{
    if (!thread_) {
        return true;
    }
    stopping_ = true;
    timer_.expire_in(std::chrono::nanoseconds{1});
    pthread_join(*thread_, nullptr);
    thread_.reset();
    return !wakeup_ || wakeup_->drain();
}

std::optional<Reason> ProgressThread::open_descriptors(const Context &context, const JobSize &job)
{
    auto socket = LocalSocket::open();
    if (!socket) {
        return socket.reason();
    }
    socket_ = std::move(*socket);
    if (!timer_.open()) {
        return system_failure("creating the progress thread's timer");
    }
    wakeup_socket_ = WakeupSocket::open(context.transports());
    return context && needs_wakeup_worker(context, job, wakeup_socket_) ? wakeup_.emplace().open(context)
                                                                        : std::nullopt;
}

std::optional<Reason> ProgressThread::spawn()
{
    // The thread inherits this mask, and so takes none of the program's signals.
    sigset_t all{};
    sigset_t before{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto body = [](void *progress_thread) -> void * {
        static_cast<ProgressThread *>(progress_thread)->run();
        return nullptr;
    };
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, body, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) {
        errno = error;
        return system_failure("starting the progress thread");
    }
    pthread_setname_np(thread, "nbx-helper");
    thread_ = thread;
    return std::nullopt;
}

void ProgressThread::run() noexcept
{
    MemoryReserve::prepare_thread();
    socket_.serve_while_requesting(*shared_memory_);
    for (sleep_until_woken(); !stopping_; sleep_until_woken()) {
        add_alone(wake_ups_, 1);
        serve();
    }
}

void ProgressThread::sleep_until_woken() noexcept
{
    while (!stopping_ && !(wakeup_ && wakeup_->was_woken()) && !sleep()) {
    }
}

// Sleeps until a descriptor is ready, and returns whether a socket has brought a wake-up.
bool ProgressThread::sleep() noexcept
{
    const std::optional<int> worker_events = wakeup_ ? wakeup_->arm() : -1;
    std::array<pollfd, 4> watched{{{timer_.get(), POLLIN, 0},
                                   {socket_.get(), POLLIN, 0},
                                   {wakeup_socket_.get(), POLLIN, 0},
                                   {worker_events.value_or(-1), POLLIN, 0}}};
    poll(watched.data(), watched.size(), worker_events ? -1 : 0);
    const auto &[timer, local, remote, worker] = watched;
    if (timer.revents != 0 && timer_.take_expiry()) {
        make_timed_polls();
    }
    return (local.revents != 0 && socket_.serve(*shared_memory_)) ||
           (remote.revents != 0 && wakeup_socket_.was_woken());
}

void ProgressThread::make_timed_polls() noexcept
{
    for (const auto &worker : workers_) {
        if (worker->wants_timed_poll() && worker->try_lock_for_progress_thread()) {
            worker->expect_ucx_traffic();
            worker->poll();
            worker->unlock_for_progress_thread();
        }
        if (worker->wants_timed_poll()) {
            timer_.start();
        }
    }
}

void ProgressThread::serve() noexcept
{
    for (const auto &worker : workers_) {
        if (worker->try_lock_for_progress_thread()) {
            worker->expect_ucx_traffic();
            locked_workers_.push_back(worker.get());
        }
    }
    const auto is_wanted_by_program = [](Worker *worker) { return worker->is_wanted_by_program(); };
    // A peer that we served lately sends its next wake-up ahead of its message. Wake-ups that other peers
    // sent for work that is done may come in between.
    const bool expects_message = wake_ups_to_linger_ != 0 && !locked_workers_.empty();
    wake_ups_to_linger_ -= wake_ups_to_linger_ != 0 ? 1 : 0;
    auto deadline = Clock::now() + (expects_message ? progress_thread_linger : Clock::duration{});

    unsigned rounds = 0;
    do {
        // Steady traffic can keep this loop running, while a new local peer waits for our shared heap.
        if (constexpr unsigned rounds_between_checks = 4096; ++rounds % rounds_between_checks == 0) {
            socket_.serve(*shared_memory_);
        }
        for (Worker *worker : locked_workers_) {
            if (worker->poll() != 0) {
                wake_ups_to_linger_ = 3;
                deadline = Clock::now() + progress_thread_linger;
            }
        }
    } while (Clock::now() < deadline && !stopping_ &&
             std::none_of(locked_workers_.begin(), locked_workers_.end(), is_wanted_by_program));
    for (Worker *worker : locked_workers_) {
        worker->unlock_for_progress_thread();
    }
    locked_workers_.clear();
}

} // namespace nbx
