// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/match/matcher.hpp"
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

#include <functional>

namespace nbx::pml {

// pml/nbx's part of an MPI communicator.
struct Communicator {
    ompi_communicator_t *comm;
    nbx_context_id_t context;
    int own_rank;
    int remote_size;
    std::vector<Connection *> connections{}; // by rank; null or missing until the first send to that rank
    Matcher matcher{};

    wire::Envelope envelope_for(int tag) const noexcept { return {context, own_rank, tag}; }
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

// Runs point-to-point on the runtime's first worker. It owns the communicators and the connections, and hands
// each incoming record to one of them (dispatch.cpp).
class MessageEngine final : public Client, Immovable {
public:
    // Finds a peer, and reads its modex entry if the runtime does not know it yet.
    using Lookup = std::function<Result<const Peer *>(nbx_process_name_t)>;

    MessageEngine(Worker &worker, const Thresholds &thresholds, Lookup look_up)
        : shared_{worker, clamped(thresholds)}, look_up_{std::move(look_up)}
    {
    }

    std::optional<Reason> start(SharedHeap &heap);
    void stop() noexcept;

    Worker &worker() const noexcept { return shared_.worker; }
    FinishedOperations &finished() noexcept { return shared_.finished; }
    bool has_unsent() const noexcept;
    // Makes each later poll include UCX. While all traffic goes through shared memory, most polls skip it.
    void depend_on_ucx() noexcept;

    Communicator &add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank, int remote_size);
    void remove(Communicator &communicator);
    Connection &connection_to(const Peer &peer);

    void post(Communicator &communicator, Operation &receive)
    {
        assert(worker().is_locked());
        if (communicator.matcher.oldest() == nullptr || !deliver_unexpected(communicator, receive)) {
            communicator.matcher.post(receive);
        }
    }
    // Gives a receive the unexpected message that it has matched.
    void deliver(UnexpectedPtr unexpected, Operation &receive);
    void cancel(Communicator &communicator, Operation &operation);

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
    Connection *connection_to(nbx_process_name_t process);
    bool must_defer() const noexcept { return worker().is_held_by_progress_thread() || !deferred_.empty(); }
    unsigned handle_deferred();
    void handle(Bytes message);
    void handle_record(wire::Kind kind, Unpacker record);
    void handle_answer(wire::Kind kind, Unpacker record);
    void handle_fragment(const wire::SendId &send_id, Bytes data);
    void handle_eager(const wire::Envelope &envelope, Bytes data);
    void handle_rts(const wire::Rts &rts, Bytes data);
    Operation *match(const wire::Envelope &envelope);
    void keep_unexpected(const wire::Rts &rts, Bytes data);
    bool deliver_unexpected(Communicator &communicator, Operation &receive);
    void deliver_eager(const wire::Envelope &envelope, Bytes data, Operation &receive);
    void deliver(const wire::Rts &rts, Bytes data, Operation &receive);
    UnexpectedPtr new_unexpected(const wire::Rts &rts, Bytes data);
    UnexpectedPtr take_unmatched(const wire::CancelRequest &request);
    void handle_cancel(const wire::CancelRequest &request);

    Connection::SharedState shared_;
    Lookup look_up_;
    bool depends_on_ucx_ = false;
    Communicator *last_found_ = nullptr;
    std::unordered_map<nbx_context_id_t, std::unique_ptr<Communicator>, ContextHash> communicators_;
    std::unordered_map<nbx_process_name_t, Connection> connections_;
    std::vector<Blob> deferred_;           // messages that arrived on the progress thread
    std::vector<UnexpectedPtr> early_;     // for communicators that this process has not made yet
    std::vector<UnexpectedPtr> abandoned_; // RTSs for freed communicators, kept for a cancel request
    std::vector<UnexpectedPtr> spare_;     // for reuse
};

} // namespace nbx::pml
