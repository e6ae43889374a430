// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/proto/cts_token.hpp"
#include "ompi/mca/pml/nbx/proto/flow_control.hpp"
#include "ompi/mca/pml/nbx/proto/mapped_buffers.hpp"
#include "ompi/mca/pml/nbx/proto/protocol_trials.hpp"
#include "ompi/mca/pml/nbx/proto/select.hpp"
#include "ompi/mca/pml/nbx/proto/ucx_rendezvous.hpp"
#include "ompi/mca/pml/nbx/wire/send_queue.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"

#include <atomic>
#include <functional>
#include <list>
#include <unordered_map>

namespace nbx::pml {

// Runs the protocols with one worker of a process, for all communicators. The sender's side is in eager.cpp
// and sender.cpp, and the receiver's in receiver.cpp.
class Connection {
public:
    // What all connections of a worker use.
    struct SharedState {
        const Context &context;
        Worker &worker;
        Thresholds thresholds;
        std::size_t first_credit;
        Blob own_address;
        nbx_pml_counters_t &counters = nbx_pml_counters[worker.id().index];
        std::uint64_t round = 0; // counts the worker's polls
        FinishedOperations finished{};
        UcxRendezvous rendezvous{context, worker, finished};
        std::map<wire::SendId, Blob> sent_ahead{}; // fragments that came before their RTS was matched
        Block split_copy{};                        // one is enough, since we lead one copy at a time
        Block cts_token{};                         // for the one tentative CTS that a worker has at a time
        bool is_token_in_use = false;              // until that receive has finished
        std::uint64_t round_of_last_token = 0;     // in which we took a receiver's
        std::vector<Connection *> busy{};          // the connections that need progress()
        bool depends_on_ucx = false;

        // The worker lock keeps writers apart, but MPI_T reads without it.
        void count(nbx_pml_counter_t counter) const noexcept
        {
            const std::atomic_ref value{counters.values[counter]};
            value.store(value.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        }
        // Makes each later poll include UCX. Most skip it while all traffic is in shared memory.
        void depend_on_ucx() noexcept { worker.count_ucx_user(std::exchange(depends_on_ucx, true) ? 0 : 1); }
        // The progress thread has no context on any device.
        bool may_touch_buffers() const noexcept
        {
            return !worker.is_held_by_progress_thread() || !finished.expects_device_operations();
        }
    };

    Connection(SharedState &shared, Channel &channel) noexcept;

    Channel &channel() const noexcept { return channel_; }
    bool is_to_self() const noexcept { return path_ == Path::self; }
    bool has_unsent() const noexcept
    {
        return !send_queue_.is_clear() || !waiting_.empty() || has_urgent_fragments() || awaits_last_grant();
    }
    // For finalize. From now on a request for credit counts as unsent until it is granted, since the grant
    // would fail if we had gone.
    void prepare_to_end();
    // Whether nothing is under way in either direction.
    bool is_idle() const noexcept
    {
        return !is_busy_ && !credit_.is_asking() && pending_sends_.empty() && streamed_receives_.empty();
    }
    void for_each_unfinished(const std::function<void(const Operation &)> &visit) const;
    void discard_unsent() noexcept { send_queue_.discard(); }
    // Returns how many things moved.
    unsigned progress();
    // Returns true if the connection needs no more progress. The caller then takes it off the busy list.
    bool retire_if_idle() noexcept;

    // The sender's side

    // Sends an eager message if it can leave before this returns, so that it needs no Operation. A
    // nonblocking send that might be part of a burst is left to send(), which counts bursts.
    bool try_send(const wire::Envelope &envelope, Bytes bytes, bool blocks) noexcept
    {
        assert(shared_.worker.is_locked());
        const bool is_sent =
            is_eager(shared_.thresholds, bytes.size()) && waiting_.empty() && credit_.is_ample() &&
            (channel_.uses_shm_queue() ? try_post(envelope, buffer_of(bytes))
                                       : (blocks || !may_batch(bytes.size())) && fits_segment(bytes.size()) &&
                                             send_queue_.try_send_now(envelope, bytes));
        if (is_sent) {
            note_eager(envelope, bytes.size());
        }
        return is_sent;
    }
    void send(const wire::Envelope &envelope, Operation &send, bool blocks);
    void cancel(Operation &send);
    // Cancels an unanswered send that has finished, and so makes it unfinished until the receiver answers.
    void recall(Operation &send);
    void handle_refund(std::uint64_t bytes) noexcept { allowance_.regain(bytes); }
    void handle_grant(std::uint64_t bytes) noexcept;
    void send_stall_probe(std::span<const wire::Waiter> waiters);
    // For FIN, the two kinds of CTS, and the two answers to a cancel request.
    void handle_answer(wire::Kind kind, std::uint64_t number);
    void handle_copy_order(const wire::CopyOrder &order);
    void handle_tentative_cts(const wire::TentativeCts &cts);

    // The receiver's side

    // Fetches the data of an RTS that has none, once `receive` has matched it.
    void accept(const wire::Rts &rts, Operation &receive);
    // Returns false if no receive has asked for the fragment.
    bool handle_fragment(std::uint64_t number, Bytes data);
    void answer(wire::Kind kind, std::uint64_t number);
    void grant(std::uint64_t bytes);

private:
    using Clock = std::chrono::steady_clock;

    // A send from its RTS until it has finished, which is when it is with UCX no more, and none of the
    // first three flags is set.
    struct PendingSend : UcxRendezvous::Send {
        Connection *connection = nullptr;
        Operation *send = nullptr;
        wire::Protocol protocol{};
        bool awaits_answer = false; // FIN, CTS or cancel_ack
        bool is_cancelling = false;
        bool is_streaming = false;
        bool has_asked_to_cancel = false;
        bool is_urgent = false; // after MPI_Cancel or a tentative CTS, it must end without either program
        std::size_t streamed = 0;
    };

    // A matched receive, until it has all of its data.
    struct Incoming {
        Operation *receive;
        wire::Rts rts; // take_turn reduces its offer to what this receive allows
        std::optional<Clock::time_point> trial_start{};
        bool holds_token = false;
        std::size_t received = 0;
    };

    // A tentative CTS that the sender is not known to have taken.
    struct OpenCts {
        std::uint64_t send_number;
        std::uint64_t token_number;
        Clock::time_point deadline;
    };

    wire::SendId send_id(std::uint64_t number) const noexcept
    {
        return {shared_.worker.id().process, number & (UINT64_MAX >> 8), shared_.worker.id().index & 0xffU};
    }
    wire::WorkerName own_name() const noexcept
    {
        return {shared_.worker.id().process, shared_.worker.id().index};
    }
    static wire::Envelope envelope_of(const Operation &send) noexcept
    {
        return {send.context, send.own_rank, send.tag};
    }
    template <typename... Parts>
    void trace(const char *step, const Parts &...parts) const noexcept
    {
        verbose_log.trace(step, " process ", nbx_rank_in_job(channel_.peer().name), ": ", parts...);
    }
    void trace_rts(const wire::Rts &rts) const noexcept;
    // Call this after each SendQueue::put: sends the batch unless it is to be held back, and arranges polls
    // for what is left.
    void flush(bool hold_back = false);
    void mark_busy();

    bool awaits_last_grant() const noexcept { return is_ending_ && credit_.is_asking(); }
    bool has_urgent_fragments() const noexcept { return urgent_sends_ != 0 && !streaming_.empty(); }
    void wake_if_stuck(bool has_moved);
    void introduce();

    // Only the progress thread can make sure that a batch leaves while the program computes.
    bool may_batch(std::size_t size) const noexcept
    {
        return size <= Burst::max_bytes && !channel_.uses_shm_queue() && !channel_.peer().native_rma &&
               shared_.worker.has_poll_timer();
    }
    bool fits_segment(std::size_t size) const noexcept
    {
        return size <= wire::max_segment_data || path_ == Path::tcp;
    }
    bool try_post(const wire::Envelope &envelope, const Buffer &buffer) noexcept
    {
        BufferPart data{&buffer, 0, buffer.size};
        if (!wire::with_eager_body(envelope, [&](wire::Kind kind, const auto &body) {
                return send_queue_.try_post(kind, body, data);
            })) {
            return false;
        }
        if (std::exchange(round_of_last_post_, shared_.round) == shared_.round) {
            channel_.expect_more_posts();
        }
        return true;
    }
    void note_eager(const wire::Envelope &envelope, std::size_t size) noexcept
    {
        credit_.spend(size);
        shared_.count(NBX_EAGER_SENDS);
        trace("eager to", "tag ", envelope.tag, ", ", size, " bytes");
    }
    // Each of these returns false if the send has to wait. `hold_back` asks for a batch.
    bool try_start(Operation &send, bool hold_back);
    bool try_start_without_credit(Operation &send);
    bool try_send_eager(Operation &send, bool hold_back);
    bool try_give_to_ucx(const wire::Envelope &envelope, const Buffer &buffer, bool hold_back);
    void finish_once_left(Operation &send) noexcept;
    void send_in_segments(const wire::Envelope &envelope, Bytes data);
    unsigned start_waiting_sends();

    bool try_send_unanswered(Operation &send);
    PendingSend &add_pending(Operation &send, wire::Protocol protocol);
    void ask_to_cancel(PendingSend &pending);
    void send_rts(Operation &send, wire::Protocol protocol);
    bool try_send_with_first_fragment(const wire::Rts &rts, PendingSend &pending);
    void start_rendezvous(PendingSend &pending);
    void send_ahead(PendingSend &pending);
    void make_urgent(PendingSend &pending);
    void finish_if_done(PendingSend &pending) noexcept;
    unsigned send_fragments();

    bool asks_for_rendezvous(const wire::Rts &rts, const Operation &receive) const noexcept;
    ProtocolTrials &trials_for(const wire::Rts &rts) noexcept
    {
        return trials_[rts.offer == wire::Offer::firm ? 1 : 0];
    }
    bool take_turn(Incoming &incoming) noexcept;
    void end_trial(const Incoming &incoming, bool used_fragments) noexcept;
    void fetch(const Incoming &incoming);
    void ask_for_fragments(const Incoming &incoming);
    void expect_fragments(const Incoming &incoming);
    CtsToken &token() const noexcept { return *reinterpret_cast<CtsToken *>(shared_.cts_token.data()); }
    void send_tentative_cts(Incoming incoming);
    bool withdraw_overdue_cts();
    // In a split copy each process keeps to one end, whichever of them sends. So data that goes back and
    // forth stays in the same caches.
    bool copies_front() const noexcept { return shared_.worker.id().process < channel_.peer().name; }
    bool copy_from_self(const wire::Rts &rts, const Operation &receive) const noexcept;
    bool copy_from_sender(const wire::Rts &rts, const Operation &receive);
    bool lead_split_copy(const wire::Rts &rts, const CopySides &sides, std::uint64_t own_address,
                         std::uint64_t bytes);
    // Nothing if the peer's buffer cannot be mapped.
    std::optional<CopySides> sides_of_copy(wire::Protocol protocol, const Buffer &ours, std::uint64_t theirs,
                                           std::uint64_t bytes, bool outwards);

    SharedState &shared_;
    Channel &channel_;
    SendQueue send_queue_;
    Path path_;
    bool is_busy_ = false;
    bool can_attach_; // true for a local peer, until the kernel refuses a cross-memory copy
    bool is_introduced_ = false;
    bool is_ending_ = false;
    MappedBuffers mapped_buffers_;
    Credit credit_;
    Allowance allowance_;
    Queue<Operation> waiting_; // for credit, or for room in the send queue; their data is not copied
    std::uint64_t round_of_last_post_ = 0;
    Burst burst_;
    Queue<Operation> leaving_; // sends that finish when the send queue is clear
    std::uint64_t rts_count_ = 0;
    std::size_t bytes_ahead_ = 0; // sent for RTSs that have had no answer yet
    std::size_t urgent_sends_ = 0;
    Clock::duration wakeup_delay_{}; // zero unless we are stuck
    Clock::time_point next_wakeup_;
    std::unordered_map<std::uint64_t, PendingSend> pending_sends_;
    std::list<PendingSend *> streaming_;
    std::unordered_map<std::uint64_t, Incoming> streamed_receives_;
    std::optional<OpenCts> open_cts_;
    std::array<ProtocolTrials, 2> trials_; // with a tentative CTS, and with a plain one
};

} // namespace nbx::pml
