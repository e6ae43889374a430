// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/handles.hpp"
#include "opal/mca/common/nbx/mailbox.hpp"
#include "opal/mca/common/nbx/peer.hpp"

#include <chrono>
#include <list>

namespace nbx {

class Worker;

// Starts the header of each active message; any more of the header is the message's first part. UCX promises
// no order, so the receiver restores it.
struct Envelope {
    static constexpr unsigned handler_id = 0;

    WorkerId sender;
    std::uint64_t sequence = 0;
    std::uint64_t service = 0;
};

// The way from one of our workers to one of a peer's: an endpoint, made on first use, and messages that
// arrive in the order sent. They go by mailbox to a neighbour and as active messages to anyone else.
// Every call needs the worker's ownership.
class Channel {
public:
    Channel(Worker &worker, const Peer &peer, std::uint32_t index, SharedBytes mailbox) noexcept;

    const Peer &peer() const noexcept { return peer_; }
    bool uses_mailbox() const noexcept { return mailbox_ != nullptr; }

    // Not for use inside a UCX callback.
    Result<ucp_ep_h> endpoint();

    // Sends the message followed by `tail`, for which it has room. Never waits. A failure shows in the
    // worker.
    void send(MessagePtr message, Bytes tail = {});
    // Has `fill` write a message straight into a neighbour's mailbox, if it would not have to wait for room.
    template <typename Fill>
    bool try_post(Service service, Fill fill) noexcept
    {
        return uses_mailbox() && backlog_.empty() && mailbox().try_post(service, fill, taken_hint_);
    }
    // Gives UCX a message in two parts, with no copy, if it takes them on the spot.
    template <Plain Head>
    bool try_send_now(Service service, const Head &head, Bytes tail) noexcept
    {
        if (uses_mailbox() || endpoint_ == nullptr || !drained()) {
            return false;
        }
        std::uint64_t &sequence = next_sequences_[static_cast<std::size_t>(service)];
        const struct {
            Envelope envelope;
            Head head;
        } header{{sender_, sequence, static_cast<std::uint64_t>(service)}, head};
        static_assert(sizeof header == sizeof(Envelope) + sizeof head);
        // A failure will show again when the message is sent in the usual way.
        if (ucp_am_send_nbx(endpoint_, Envelope::handler_id, &header, sizeof header, tail.data(), tail.size(),
                            &on_the_spot) != nullptr) {
            return false;
        }
        ++sequence;
        return true;
    }
    // The same for a tail of any length, which must stay as it is until drained(). Needs an endpoint, and no
    // backlog. `carrier` is an empty message.
    template <Plain Head>
    void send_in_place(MessagePtr carrier, const Head &head, Bytes tail) noexcept
    {
        static_assert(sizeof(Envelope) + sizeof head <= sizeof(Message::envelope));
        store(carrier->envelope.data() + sizeof(Envelope), head);
        send_active_message(std::move(carrier), sizeof head, tail);
    }
    void expect_more_posts() const noexcept { mailbox().expect_more(); }
    // Whether no more than that many messages are still on our side, all of them with UCX.
    bool has_at_most_in_flight(std::uint32_t most) const noexcept
    {
        return backlog_.empty() && in_ucx_ <= most;
    }
    // Whether all that was sent will arrive with no more progress on our side.
    bool drained() const noexcept { return has_at_most_in_flight(0); }
    // Whether a neighbour has taken all its mail.
    bool is_keeping_up() const noexcept { return uses_mailbox() && backlog_.empty() && mailbox().is_empty(); }
    // Returns whether the backlog is empty now.
    bool retry_backlog();

    // Asks the peer's helper thread to serve, in case its program is outside MPI. One ring serves all
    // windows, so there is none if the last was less than `least_gap` ago.
    void ring(std::chrono::steady_clock::time_point now, std::chrono::microseconds least_gap);

    // Starts closing the endpoints, and adds what has to be waited for.
    void close(std::vector<RequestHandle> &closing);

private:
    static const ucp_request_param_t on_the_spot;

    Mailbox &mailbox() const noexcept { return *reinterpret_cast<Mailbox *>(mailbox_.get()); }
    bool post(const Message &message, Bytes tail) noexcept;
    void send_active_message(MessagePtr message) noexcept;
    void send_active_message(MessagePtr message, std::size_t head_size, Bytes data) noexcept;
    static void active_message_sent(void *request, ucs_status_t status, void *message) noexcept;

    Worker &worker_;
    WorkerId sender_;
    SharedBytes mailbox_;
    std::uint32_t taken_hint_ = 0;
    std::uint32_t in_ucx_ = 0;
    std::list<MessagePtr> backlog_;
    std::array<std::uint64_t, service_count> next_sequences_{};
    const Peer &peer_;
    std::uint32_t index_;
    // The worker destroys the endpoints that close() did not reach.
    ucp_ep_h endpoint_ = nullptr;
    ucp_ep_h doorbell_ = nullptr;
    std::chrono::steady_clock::time_point last_ring_;
};

} // namespace nbx
