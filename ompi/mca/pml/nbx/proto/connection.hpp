// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/proto/select.hpp"
#include "ompi/mca/pml/nbx/proto/ucx_rendezvous.hpp"
#include "ompi/mca/pml/nbx/wire/send_queue.hpp"

#include <list>
#include <unordered_map>

namespace nbx::pml {

// Runs the protocols with one process, for all communicators. The sender's side is in sender.cpp, and the
// receiver's in receiver.cpp.
class Connection {
public:
    // What all connections of a worker use.
    struct SharedState {
        Worker &worker;
        Thresholds thresholds;
        std::uint64_t round = 0; // counts the worker's polls
        FinishedOperations finished{};
        UcxRendezvous rendezvous{worker, finished};
        std::map<wire::SendId, Blob> sent_ahead{}; // fragments that came before their RTS was matched
        Block split_copy{};                        // one is enough, since we lead one copy at a time
        std::vector<Connection *> busy{};          // the connections that need progress()
    };

    Connection(SharedState &shared, Channel &channel) noexcept;

    Channel &channel() const noexcept { return channel_; }
    bool is_to_self() const noexcept { return path_ == Path::self; }
    bool has_unsent() const noexcept { return !send_queue_.is_clear(); }
    void discard_unsent() noexcept { send_queue_.discard(); }
    // Returns how many things moved.
    unsigned progress(bool is_progress_thread);
    // Returns true if the connection needs no more progress. The caller then takes it off the busy list.
    bool retire_if_idle() noexcept;

    // The sender's side

    // Sends an eager message if it can leave before this returns, so that it needs no Operation. A
    // nonblocking send that might be part of a burst is left to send(), which counts bursts.
    bool try_send(const wire::Envelope &envelope, Bytes bytes, bool blocks) noexcept
    {
        assert(shared_.worker.is_locked());
        const bool is_sent = is_eager(shared_.thresholds, bytes.size()) &&
                             (channel_.uses_shm_queue() ? try_post(envelope, bytes)
                                                        : (blocks || !batches_bursts()) &&
                                                              send_queue_.try_send_now(envelope, bytes));
        if (is_sent) {
            count(NBX_EAGER_SENDS);
            trace("eager to", "tag ", envelope.tag, ", ", bytes.size(), " bytes");
        }
        return is_sent;
    }
    void send(const wire::Envelope &envelope, Operation &send, bool blocks);
    void cancel(const nbx_context_id_t &context, const Operation &send);
    // For FIN, CTS and the two answers to a cancel request.
    void handle_answer(wire::Kind kind, std::uint64_t number);
    void handle_copy_order(const wire::CopyOrder &order);

    // The receiver's side

    // Fetches the data of an RTS that has none, once `receive` has matched it.
    void accept(const wire::Rts &rts, Operation &receive);
    // Returns false if no receive has asked for the fragment.
    bool handle_fragment(std::uint64_t number, Bytes data);
    void answer(wire::Kind kind, std::uint64_t number);

private:
    // A send from its RTS until it has finished, which is when none of its four flags is set.
    struct PendingSend : UcxRendezvous::Send {
        Connection *connection = nullptr;
        Operation *send = nullptr;
        wire::Protocol protocol{};
        bool awaits_answer = false; // FIN, CTS or cancel_ack
        bool is_cancelling = false;
        bool is_streaming = false;
        std::size_t streamed = 0;
    };

    // A receive from its CTS until the last fragment.
    struct StreamedReceive {
        Operation *receive;
        wire::Rts rts;
        std::size_t received = 0;
    };

    wire::SendId send_id(std::uint64_t number) const noexcept
    {
        return {shared_.worker.id().process, number};
    }
    template <typename... Parts>
    void trace(const char *step, const Parts &...parts) const noexcept
    {
        verbose_log.trace(step, " process ", nbx_rank_in_job(channel_.peer().name), ": ", parts...);
    }
    // Call this after each SendQueue::put: sends the batch unless it is to be held back, and arranges polls
    // for what is left.
    void flush(bool hold_back = false);
    void mark_busy();

    // Only the progress thread can make sure that a batch leaves while the program computes.
    bool batches_bursts() const noexcept
    {
        return !channel_.uses_shm_queue() && !channel_.peer().native_rma && shared_.worker.has_poll_timer();
    }
    bool try_post(const wire::Envelope &envelope, Bytes bytes) noexcept
    {
        const Buffer buffer{const_cast<char *>(reinterpret_cast<const char *>(bytes.data())), bytes.size(), 0,
                            0, nullptr};
        BufferPart data{&buffer, 0, bytes.size()};
        if (!send_queue_.try_post(wire::Kind::eager, envelope, data)) {
            return false;
        }
        if (std::exchange(round_of_last_post_, shared_.round) == shared_.round) {
            channel_.expect_more_posts();
        }
        return true;
    }
    void send_rts(const wire::Envelope &envelope, Operation &send, bool blocks);
    void send_ahead(PendingSend &pending);
    void finish_if_done(PendingSend &pending) noexcept;
    unsigned send_fragments();

    bool copy_from_self(const wire::Rts &rts, const Operation &receive) const noexcept;
    bool copy_from_sender(const wire::Rts &rts, const Operation &receive);

    SharedState &shared_;
    Channel &channel_;
    SendQueue send_queue_;
    Path path_;
    bool is_busy_ = false;
    bool can_attach_; // true for a local peer, until the kernel refuses a cross-memory copy
    std::uint64_t round_of_last_post_ = 0;
    Burst burst_;
    Queue<Operation> leaving_; // sends that finish when the send queue is clear
    std::uint64_t rts_count_ = 0;
    std::size_t bytes_ahead_ = 0; // sent for RTSs that have had no answer yet
    std::unordered_map<std::uint64_t, PendingSend> pending_sends_;
    std::list<PendingSend *> streaming_;
    std::unordered_map<std::uint64_t, StreamedReceive> streamed_receives_;
};

} // namespace nbx::pml
