// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/helper.hpp"

#include "opal/mca/common/nbx/worker.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

namespace nbx {
namespace {

using Clock = std::chrono::steady_clock;

// An origin usually has a next step, such as an unlock; staying this long saves it a second ring.
constexpr std::chrono::microseconds linger{100};

// Long enough that a steady stream of bursts loses under one percent to the visits.
constexpr std::chrono::nanoseconds alarm_delay = std::chrono::milliseconds{1};

void start_timer(const Descriptor &timer, std::chrono::nanoseconds delay) noexcept
{
    const itimerspec once{{}, {0, delay.count()}};
    timerfd_settime(timer.get(), 0, &once, nullptr);
}

bool has_expired(const Descriptor &timer) noexcept
{
    std::uint64_t expirations = 0;
    return read(timer.get(), &expirations, sizeof expirations) > 0;
}

} // namespace

Result<std::unique_ptr<Helper>> Helper::start(const Context &context, const Descriptor &shared_memory,
                                              std::span<const std::unique_ptr<Worker>> workers)
{
    auto helper = std::make_unique<Helper>();
    helper->workers_ = workers;
    helper->shared_memory_ = &shared_memory;
    helper->borrowed_.reserve(workers.size());
    if (auto failure = helper->open_bells(context)) {
        return *failure;
    }
    if (auto failure = helper->spawn()) {
        return *failure;
    }
    return helper;
}

Helper::~Helper()
{
    stop();
}

bool Helper::stop() noexcept
{
    if (!thread_) {
        return true;
    }
    stopping_ = true;
    start_timer(alarm_, std::chrono::nanoseconds{1});
    pthread_join(*thread_, nullptr);
    thread_.reset();
    return doorbell_.settle();
}

std::optional<Reason> Helper::open_bells(const Context &context)
{
    auto socket = LocalSocket::open();
    if (!socket) {
        return socket.reason();
    }
    socket_ = std::move(*socket);
    alarm_ = Descriptor{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
    if (!alarm_) {
        return system_failure("creating the helper thread's timer");
    }
    return doorbell_.open(context);
}

std::optional<Reason> Helper::spawn()
{
    // The thread inherits this mask, and so takes none of the program's signals.
    sigset_t all{};
    sigset_t before{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto body = [](void *helper) -> void * {
        static_cast<Helper *>(helper)->run();
        return nullptr;
    };
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, body, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) {
        errno = error;
        return system_failure("starting the helper thread");
    }
    pthread_setname_np(thread, "nbx-helper");
    thread_ = thread;
    return std::nullopt;
}

void Helper::run() noexcept
{
    MemoryReserve::prepare_thread();
    for (sleep_until_rung(); !stopping_; sleep_until_rung()) {
        add_alone(wake_ups_, 1);
        serve();
    }
}

void Helper::sleep_until_rung() noexcept
{
    while (!stopping_ && !socket_.serve(*shared_memory_) && !doorbell_.was_rung()) {
        if (const auto doorbell = doorbell_.arm()) {
            std::array<pollfd, 3> bells{
                {{alarm_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}, {*doorbell, POLLIN, 0}}};
            poll(bells.data(), bells.size(), -1);
            if (bells.front().revents != 0 && has_expired(alarm_)) {
                visit();
            }
        }
    }
}

void Helper::set_alarm() noexcept
{
    if (!alarm_is_set_.exchange(true)) {
        start_timer(alarm_, alarm_delay);
    }
}

void Helper::visit() noexcept
{
    alarm_is_set_ = false;
    for (const auto &worker : workers_) {
        if (worker->wants_visit() && worker->ownership().try_borrow()) {
            worker->expect_ucx_traffic();
            worker->poll();
            worker->ownership().give_back();
        }
        if (worker->wants_visit()) {
            set_alarm();
        }
    }
}

void Helper::serve() noexcept
{
    for (const auto &worker : workers_) {
        if (worker->ownership().try_borrow()) {
            worker->expect_ucx_traffic();
            borrowed_.push_back(worker.get());
        }
    }
    const auto wanted_back = [](Worker *worker) { return worker->ownership().wanted_back(); };
    auto deadline = Clock::now();
    unsigned rounds = 0;
    do {
        // Steady traffic can keep us here for long, while a new neighbour waits for our shared memory.
        if (constexpr unsigned rounds_between_looks = 4096; ++rounds % rounds_between_looks == 0) {
            socket_.serve(*shared_memory_);
        }
        for (Worker *worker : borrowed_) {
            if (worker->poll() != 0) {
                deadline = Clock::now() + linger;
            }
        }
    } while (Clock::now() < deadline && !stopping_ &&
             std::none_of(borrowed_.begin(), borrowed_.end(), wanted_back));
    for (Worker *worker : borrowed_) {
        worker->ownership().give_back();
    }
    borrowed_.clear();
}

} // namespace nbx
