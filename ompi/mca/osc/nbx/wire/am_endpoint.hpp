// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/wire/format.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

namespace nbx::osc {

inline constexpr ClientId client_id{0};

// Sends active messages from our part of a window to one other rank's part of it. Sending needs the worker
// lock.
class AmEndpoint {
public:
    AmEndpoint(Worker &worker, Channel &channel, WindowId remote, int own_rank) noexcept
        : worker_{&worker}, channel_{&channel}, header_{remote, own_rank}
    {
    }

    Worker &worker() const noexcept { return *worker_; }
    Channel &channel() const noexcept { return *channel_; }
    int own_rank() const noexcept { return header_.sender; }

    // A message with space for its header.
    MessagePtr begin() const
    {
        MessagePtr message = worker_->new_message(client_id);
        message->extend(sizeof(wire::Header));
        return message;
    }

    void send(MessagePtr message, wire::Kind kind, std::uint8_t flags = 0, Bytes tail = {}) const
    {
        wire::Header header = header_;
        header.kind = kind;
        header.flags = flags;
        store(message->data(), header);
        channel_->send(std::move(message), tail);
    }

    void send_ack(MessagePtr message, bool refuses, std::uint16_t earlier_batches) const
    {
        const auto flags = static_cast<std::uint8_t>(
            (refuses ? wire::refused : 0) |
            (worker_->is_held_by_progress_thread() ? wire::from_progress_thread : 0));
        store(message->data(),
              wire::Header{header_.window, header_.sender, wire::Kind::ack, flags, earlier_batches});
        channel_->send(std::move(message));
    }

    void signal(wire::Kind kind, const wire::Signal &signal = {}, Bytes tail = {}) const
    {
        trace("sends signal ", static_cast<int>(kind), " (", signal.first, ", ", signal.second, ")");
        MessagePtr message = begin();
        message->append(bytes_of(signal));
        send(std::move(message), kind, 0, tail);
    }

    template <typename... Parts>
    void trace(const Parts &...parts) const noexcept
    {
        verbose_log.trace("with process ", nbx_rank_in_job(channel_->peer().name), ", its window ",
                          header_.window.slot, ": ", parts...);
    }

private:
    Worker *worker_;
    Channel *channel_;
    wire::Header header_;
};

} // namespace nbx::osc
