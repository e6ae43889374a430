// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/doorbell.hpp"

#include "opal/mca/common/nbx/channel.hpp"
#include "opal/mca/common/nbx/spin.hpp"

#include <chrono>

#include <sys/epoll.h>

namespace nbx {
namespace {

using Clock = std::chrono::steady_clock;

// UCX's TCP transport keeps the worker's descriptor ready for as long as a connection awaits the peer's
// answer, and a peer that has rung may leave MPI for hours. So we go on to wait for news alone. Not at once,
// since some steps of UCX's report no progress, and each look takes only a few sockets.
constexpr unsigned most_idle_looks = 256;

ucs_status_t note_ring(void *rang, const void * /*header*/, std::size_t /*header_size*/, void * /*data*/,
                       std::size_t /*size*/, const ucp_am_recv_param_t * /*attributes*/) noexcept
{
    *static_cast<bool *>(rang) = true;
    return UCS_OK;
}

} // namespace

std::optional<Reason> Doorbell::open(const Context &context)
{
    auto worker = UcpWorker::create(context, note_ring, &rang_);
    if (!worker) {
        return worker.reason();
    }
    worker_ = std::move(*worker);
    if (const ucs_status_t status = ucp_worker_get_efd(worker_.handle.get(), &events_); status != UCS_OK) {
        return Reason{Cause::ucx_failed, "asking for a worker's wake-up descriptor",
                      ucs_status_string(status)};
    }
    news_ = Descriptor{epoll_create1(EPOLL_CLOEXEC)};
    epoll_event edges{EPOLLIN | EPOLLET, {}};
    if (!news_ || epoll_ctl(news_.get(), EPOLL_CTL_ADD, events_, &edges) != 0) {
        return system_failure("watching a worker's wake-up descriptor");
    }
    return std::nullopt;
}

// Makes progress until a flush finds nothing to wait for.
bool Doorbell::settle() noexcept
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

bool Doorbell::was_rung() noexcept
{
    // Taken before the progress, so that none is lost.
    epoll_event news{};
    idle_looks_ = epoll_wait(news_.get(), &news, 1, 0) > 0 ? 0 : idle_looks_ + 1;
    while (ucp_worker_progress(worker_.handle.get()) != 0) {
        idle_looks_ = 0;
    }
    return std::exchange(rang_, false);
}

std::optional<int> Doorbell::arm() noexcept
{
    const ucs_status_t armed = ucp_worker_arm(worker_.handle.get());
    if (armed == UCS_OK) {
        return idle_looks_ < most_idle_looks ? events_ : news_.get();
    }
    return armed == UCS_ERR_BUSY ? std::nullopt : std::optional{-1};
}

void Doorbell::ring(ucp_ep_h doorbell) noexcept
{
    const ucp_request_param_t plain{};
    void *request = ucp_am_send_nbx(doorbell, Envelope::handler_id, nullptr, 0, nullptr, 0, &plain);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

} // namespace nbx
