// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/match/matcher.hpp"
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

#include <functional>

namespace nbx::pml {

class ProgressLoop;

// Which of a process's workers serves a communicator. Communicators that were made in a row get different
// ones. Senders apply it to the receiver's number of workers, which need not be their own.
inline std::uint32_t worker_for(const nbx_context_id_t &context, std::size_t workers) noexcept
{
    // A Session's communicators count up in any one byte of `sub`.
    std::uint64_t sum = context.base;
    for (const std::byte part : bytes_of(context.sub)) {
        sum += static_cast<std::uint64_t>(part);
    }
    return static_cast<std::uint32_t>(sum % workers);
}

// pml/nbx's part of an MPI communicator.
struct alignas(false_sharing_range) Communicator {
    ompi_communicator_t *comm;
    nbx_context_id_t context;
    int own_rank;
    int remote_size;
    ProgressLoop *loop = nullptr;
    std::vector<Connection *> connections{}; // by rank; null or missing until the first send to that rank
    Matcher matcher{};

    wire::Envelope envelope_for(int tag) const noexcept { return {context, own_rank, tag}; }
    // Whether it has a process besides this one.
    bool has_others() const noexcept
    {
        return remote_size > 1 || (remote_size == 1 && nbx_remote_process(comm, 0) != nbx_own_name());
    }
    bool has_rank(int rank) const noexcept { return rank >= 0 && rank < remote_size; }
    Connection *connection(std::size_t rank) const noexcept
    {
        return rank < connections.size() ? connections[rank] : nullptr;
    }
    void set_connection(std::size_t rank, Connection &connection)
    {
        connections.resize(std::max(connections.size(), rank + 1));
        connections[rank] = &connection;
    }
};

// Runs point-to-point on one worker. It owns the communicators and the connections, and hands each incoming
// record to one of them (dispatch.cpp).
class alignas(false_sharing_range) MessageEngine final : public Client, Immovable {
public:
    // Finds a peer, or adds it if `address` is not empty. Returns null for an unknown one. It never asks
    // PMIx.
    using Lookup = std::function<const Peer *(nbx_process_name_t process, Bytes address)>;

    MessageEngine(const Runtime &runtime, Worker &worker, const Thresholds &thresholds,
                  std::shared_ptr<Budget> budget, Lookup look_up);

    std::optional<Reason> start(SharedHeap &heap);
    // Sends what is left, or gives up at the deadline.
    void stop(std::chrono::steady_clock::time_point deadline = {}) noexcept;

    Worker &worker() const noexcept { return shared_.worker; }
    FinishedOperations &finished() noexcept { return shared_.finished; }
    bool has_unsent() const noexcept;
    void depend_on_ucx() noexcept { shared_.depend_on_ucx(); }
    // Needs no lock. Until this is true, no operation can depend on a poll.
    bool is_in_use() const noexcept { return is_in_use_.load(std::memory_order_relaxed); }
    // Needs no lock either. Whether there has been a connection to a process of another job.
    bool has_met_other_job() const noexcept { return has_met_other_job_.load(std::memory_order_relaxed); }

    Communicator &add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank, int remote_size);
    void remove(Communicator &communicator);
    bool serves(const ompi_communicator_t *comm) const noexcept;
    void for_each_communicator(const std::function<void(const Communicator &)> &visit) const;
    Connection &connection_to(const Peer &peer, std::uint32_t index);
    // Ends the idle connections to the processes that `is_gone` accepts. No communicator may have those.
    void release_peers(const std::function<bool(nbx_process_name_t)> &is_gone);

    void post(Communicator &communicator, Operation &receive)
    {
        assert(worker().is_locked());
        shared_.finished.expect(receive);
        if (communicator.matcher.oldest() == nullptr || !deliver_unexpected(communicator, receive)) {
            communicator.matcher.post(receive);
        }
    }
    // For a message that a matched probe has taken.
    void receive_matched(UnexpectedPtr unexpected, Operation &receive)
    {
        shared_.finished.expect(receive);
        deliver(std::move(unexpected), receive);
    }
    void cancel(Communicator &communicator, Operation &operation);

    // For the report of a stall
    using StallProbe = std::vector<wire::Waiter>;
    void for_each_unfinished(const std::function<void(const Operation &)> &visit) const;
    void for_each_unexpected(const std::function<void(const Communicator &, const wire::Rts &)> &visit) const;
    std::vector<StallProbe> take_stall_probes() noexcept { return std::exchange(stall_probes_, {}); }

    void receive(Bytes message) override;
    bool try_receive(Bytes head, Bytes tail) override;
    unsigned progress() override;

private:
    struct ContextHash {
        std::size_t operator()(const nbx_context_id_t &id) const noexcept { return id.base * 31 + id.sub; }
    };

    Communicator *find(const nbx_context_id_t &context) noexcept
    {
        return last_found_ != nullptr && last_found_->context == context ? last_found_ : search(context);
    }
    Communicator *search(const nbx_context_id_t &context) noexcept;
    Connection *find_connection(const wire::WorkerName &name) noexcept;
    Connection *connection_to(const wire::WorkerName &name, Bytes address = {});
    bool must_defer() const noexcept { return !shared_.may_touch_buffers() || !deferred_.empty(); }
    unsigned handle_deferred();
    void handle(Bytes message);
    void handle(const wire::Record &record);
    void handle_from_sender(const wire::Record &record);
    void handle_from_receiver(const wire::Record &record);
    void handle_address(const wire::AddressPart &part, Bytes data);
    void handle_credit_request(const wire::WorkerName &sender);
    void handle_stall_probe(std::uint64_t count, Bytes waiters);
    void handle_fragment(const wire::SendId &send_id, Bytes data);
    void handle_eager(const wire::Envelope &envelope, Bytes data);
    void handle_rts(const wire::Rts &rts, Bytes data);
    Operation *match(const wire::Envelope &envelope);
    void keep_unexpected(const wire::Rts &rts, Bytes data);
    bool deliver_unexpected(Communicator &communicator, Operation &receive);
    void deliver_eager(const wire::Envelope &envelope, Bytes data, Operation &receive);
    void deliver(const wire::Rts &rts, Bytes data, Operation &receive);
    void deliver(UnexpectedPtr unexpected, Operation &receive);
    UnexpectedPtr new_unexpected(const wire::Rts &rts, Bytes data, Account &account);
    void reconsider_refused();
    void dispose(UnexpectedPtr unexpected);
    void abandon(UnexpectedPtr unexpected);
    void keep_early(Communicator &added, UnexpectedPtr unexpected);
    unsigned do_pending_work();
    void retire_idle_connections() noexcept;
    UnexpectedPtr take_unmatched(const wire::CancelRequest &request);
    void handle_cancel(const wire::CancelRequest &request);

    Connection::SharedState shared_;
    Lookup look_up_;
    std::shared_ptr<Budget> budget_;
    Ledger ledger_;
    std::atomic<bool> is_in_use_{false};
    std::atomic<bool> has_met_other_job_{false};
    Communicator *last_found_ = nullptr;
    std::unordered_map<nbx_context_id_t, std::unique_ptr<Communicator>, ContextHash> communicators_;
    std::unordered_map<wire::WorkerName, Connection, wire::WorkerName::Hash> connections_;
    std::unordered_map<wire::WorkerName, Blob, wire::WorkerName::Hash> partial_addresses_;
    std::vector<StallProbe> stall_probes_;
    std::vector<Blob> deferred_;           // messages that the progress thread could not handle
    std::vector<UnexpectedPtr> early_;     // for communicators that this process has not made yet
    std::vector<UnexpectedPtr> abandoned_; // RTSs for freed communicators, kept for a cancel request
    std::vector<UnexpectedPtr> spare_;     // for reuse
};

} // namespace nbx::pml
