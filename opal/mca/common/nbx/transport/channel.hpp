// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/transport/message.hpp"
#include "opal/mca/common/nbx/transport/peer.hpp"
#include "opal/mca/common/nbx/ucx/ucp_worker.hpp"

#include <chrono>
#include <list>

namespace nbx {

class Worker;

// How long the progress thread polls after the last message. A peer often sends more, which then needs no
// wake-up. But the thread may be taking the core from its program.
inline constexpr std::chrono::microseconds progress_thread_linger{50};

// Starts the header of each active message. Any header bytes after it are the first part of the message. UCX
// does not keep active messages in order, so the receiver sorts them by `sequence`. It is short, because an
// InfiniBand card delivers only up to 64 bytes along with the completion.
struct AmHeader {
    nbx_process_name_t process = 0;
    std::uint32_t sequence = 0;
    std::uint16_t incarnation = 0;
    std::uint8_t index = 0;
    ClientId client_id{};

    static AmHeader from(const WorkerId &sender, std::uint32_t sequence, ClientId client_id) noexcept
    {
        return {sender.process, sequence, static_cast<std::uint16_t>(sender.incarnation),
                static_cast<std::uint8_t>(sender.index), client_id};
    }
    WorkerId sender() const noexcept { return {process, incarnation, index}; }
};

// An ordered stream of messages from one of our workers to one of a peer's. They go through a local peer's
// shared-memory queue, or else as active messages on an endpoint that is created on first use. Every call
// needs the worker lock.
class Channel {
public:
    Channel(Worker &worker, const Peer &peer, std::uint32_t index, SharedBytes queue) noexcept;

    const Peer &peer() const noexcept { return peer_; }
    bool uses_shm_queue() const noexcept { return queue_ != nullptr; }

    // Creates the endpoint on first use, so a UCX callback must not call this.
    Result<ucp_ep_h> endpoint();
    // Whether a transport executes the endpoint's atomics. If not, UCX emulates them with messages. It
    // connects.
    bool has_atomic_lane();

    // Sends the message followed by `tail`. Never waits. An error shows in Worker::failure().
    void send(MessagePtr message, Bytes tail = {});
    // Has `fill` write a message straight into a local peer's queue. False if it would have to wait.
    template <typename Fill>
    bool try_post(ClientId client_id, std::size_t max_size, Fill fill) noexcept
    {
        return uses_shm_queue() && backlog_.empty() && shm_sender_.try_post(client_id, max_size, fill);
    }
    // Sends `head` and `tail` as one message without copying them. False if UCX cannot send it at once.
    template <Plain Head>
    bool try_send_now(ClientId client_id, const Head &head, Bytes tail) noexcept
    {
        if (uses_shm_queue() || endpoint_ == nullptr || !drained()) {
            return false;
        }
        std::uint32_t &sequence = next_sequences_[static_cast<std::size_t>(client_id)];
        std::array<std::byte, sizeof(AmHeader) + sizeof head> header; // NOLINT(*-member-init): filled below
        store(header.data(), AmHeader::from(sender_, sequence, client_id));
        store(header.data() + sizeof(AmHeader), head);
        // If this is an error, the caller's fallback to send() meets it again and records it.
        if (ucp_am_send_nbx(endpoint_, UcpWorker::am_id, header.data(), header.size(), tail.data(),
                            tail.size(), &immediate_only) != nullptr) {
            return false;
        }
        ++sequence;
        return true;
    }
    // The same, but UCX may finish later, so `tail` must stay unchanged until drained(). It may have any
    // length. Needs can_send_in_place(). `empty` is an empty message, which holds the header.
    template <Plain Head>
    void send_in_place(MessagePtr empty, const Head &head, Bytes tail) noexcept
    {
        static_assert(sizeof(AmHeader) + sizeof head <= sizeof(Message::am_header));
        store(empty->am_header.data() + sizeof(AmHeader), head);
        send_active_message(std::move(empty), sizeof head, tail);
    }
    bool can_send_in_place() const noexcept
    {
        return !uses_shm_queue() && endpoint_ != nullptr && backlog_.empty();
    }
    void expect_more_posts() noexcept { shm_sender_.expect_more(); }
    // Whether there is no backlog, and UCX has at most `limit` of our sends unfinished.
    bool has_at_most_in_flight(std::uint32_t limit) const noexcept
    {
        return backlog_.empty() && in_ucx_ <= limit;
    }
    // Whether all that was sent will arrive with no more progress on our side.
    bool drained() const noexcept { return has_at_most_in_flight(0); }
    // Whether a local peer has taken all our messages, which suggests that it is polling.
    bool is_keeping_up() const noexcept
    {
        return uses_shm_queue() && backlog_.empty() && shm_sender_.is_drained();
    }
    // Returns whether the backlog is empty now.
    bool retry_backlog();

    // Wakes the peer's progress thread, in case its program is outside MPI. One wake-up serves all traffic on
    // this channel, so none is sent if the last was less than `min_gap` ago. `silence` is how long the peer
    // has owed us an answer.
    void wake(std::chrono::steady_clock::time_point now, std::chrono::microseconds min_gap,
              std::chrono::steady_clock::duration silence);

    // An extra wake-up, which does not count for `min_gap`.
    bool wake_local_peer() const noexcept
    {
        return peer_.is_local() && peer_.socket && LocalSocket::wake(peer_.socket);
    }

    // A peer whose progress thread gave the last answer is probably still computing. So the next request
    // wakes it at once, unless that thread is still polling.
    void note_answer(bool is_from_progress_thread) noexcept
    {
        asleep_from_.reset();
        if (is_from_progress_thread) {
            asleep_from_ = std::chrono::steady_clock::now() + progress_thread_linger;
            unanswered_datagrams_ = 0;
        }
    }
    void wake_if_computing()
    {
        if (asleep_from_) [[unlikely]] {
            wake_if_asleep(*asleep_from_);
        }
    }

    // Starts closing the endpoints, and adds the requests to wait for to `closing`.
    void close(std::vector<RequestHandle> &closing);
    // Gives up the endpoints and the mappings, unless the channel is held or is not drained().
    // The sequence numbers stay, so the peer need not know.
    void rest();
    void resume(SharedBytes queue) noexcept;
    bool is_resting() const noexcept { return is_resting_; }
    // Each hold needs a release.
    void hold() noexcept { ++holders_; }
    void release() noexcept { --holders_; }

private:
    static const ucp_request_param_t immediate_only;

    void wake_if_asleep(std::chrono::steady_clock::time_point asleep_from);
    bool wake_by_datagram(std::chrono::steady_clock::duration silence) noexcept;
    bool post(const Message &message, Bytes tail) noexcept;
    void send_active_message(MessagePtr message) noexcept;
    void send_active_message(MessagePtr message, std::size_t head_size, Bytes data) noexcept;
    static void active_message_sent(void *request, ucs_status_t status, void *message) noexcept;

    Worker &worker_;
    WorkerId sender_;
    SharedBytes queue_;
    ShmSender shm_sender_;
    std::uint32_t in_ucx_ = 0;
    std::list<MessagePtr> backlog_;
    std::array<std::uint32_t, max_clients> next_sequences_{};
    const Peer &peer_;
    std::uint32_t index_;
    std::optional<bool> has_atomic_lane_;
    std::uint32_t holders_ = 0;
    bool is_resting_ = false;
    // The worker destroys the endpoints that close() did not reach.
    ucp_ep_h endpoint_ = nullptr;
    ucp_ep_h wakeup_ = nullptr;
    std::chrono::steady_clock::time_point last_wakeup_;
    std::optional<std::chrono::steady_clock::time_point> asleep_from_;
    unsigned unanswered_datagrams_ = 0; // since the peer's progress thread last answered
};

} // namespace nbx
