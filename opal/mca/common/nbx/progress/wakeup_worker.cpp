// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/progress/wakeup_worker.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/util/spin.hpp"

#include <chrono>

#include <sys/epoll.h>

namespace nbx {
namespace {

using Clock = std::chrono::steady_clock;

// UCX's TCP transport keeps the worker's descriptor ready while a connection awaits the peer's reply, and the
// peer that woke us may then leave MPI for hours. To avoid spinning, the thread waits only for new events
// after this many idle polls. Fewer would not do: some of UCX's steps report no progress, and one poll
// handles only a few sockets.
constexpr unsigned max_idle_polls = 256;

ucs_status_t note_wakeup(void *is_woken, const void * /*header*/, std::size_t /*header_size*/,
                         void * /*data*/, std::size_t /*size*/,
                         const ucp_am_recv_param_t * /*attributes*/) noexcept
{
    *static_cast<bool *>(is_woken) = true;
    return UCS_OK;
}

} // namespace

std::optional<Reason> WakeupWorker::open(const Context &context)
{
    auto worker = UcpWorker::create(context, note_wakeup, &is_woken_);
    if (!worker) {
        return worker.reason();
    }
    worker_ = std::move(*worker);
    if (const ucs_status_t status = ucp_worker_get_efd(worker_.handle.get(), &events_); status != UCS_OK) {
        return Reason{Cause::ucx_failed, "asking for a worker's wake-up descriptor",
                      ucs_status_string(status)};
    }
    edge_events_ = Descriptor{epoll_create1(EPOLL_CLOEXEC)};
    epoll_event edges{EPOLLIN | EPOLLET, {}};
    if (!edge_events_ || epoll_ctl(edge_events_.get(), EPOLL_CTL_ADD, events_, &edges) != 0) {
        return system_failure("watching a worker's wake-up descriptor");
    }
    return std::nullopt;
}

// Makes progress until a flush finds nothing to wait for.
bool WakeupWorker::drain() noexcept
{
    ucp_worker_h worker = worker_.handle.get();
    const auto deadline = Clock::now() + std::chrono::seconds{2};
    const ucp_request_param_t plain{};
    for (void *flush = nullptr; UCS_PTR_IS_PTR(flush = ucp_worker_flush_nbx(worker, &plain));) {
        const RequestHandle owner{flush};
        spin_until([&] {
            ucp_worker_progress(worker);
            return ucp_request_check_status(flush) != UCS_INPROGRESS || Clock::now() > deadline;
        });
        if (Clock::now() > deadline) {
            static_cast<void>(worker_.handle.release());
            return false;
        }
    }
    return true;
}

bool WakeupWorker::was_woken() noexcept
{
    // The event is consumed before the progress calls, so that one that arrives during them is not lost.
    epoll_event event{};
    idle_polls_ = epoll_wait(edge_events_.get(), &event, 1, 0) > 0 ? 0 : idle_polls_ + 1;
    while (ucp_worker_progress(worker_.handle.get()) != 0) {
        idle_polls_ = 0;
    }
    return std::exchange(is_woken_, false);
}

std::optional<int> WakeupWorker::arm() noexcept
{
    const ucs_status_t armed = ucp_worker_arm(worker_.handle.get());
    if (armed == UCS_OK) {
        return idle_polls_ < max_idle_polls ? events_ : edge_events_.get();
    }
    return armed == UCS_ERR_BUSY ? std::nullopt : std::optional{-1};
}

} // namespace nbx
