// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/communicator.hpp"
#include "ompi/mca/pml/nbx/link.hpp"
#include "opal/mca/common/nbx/runtime.hpp"

#include <functional>

namespace nbx::pml {

// Runs point-to-point on the pool's first worker: hands each record to its communicator or link. Every call
// needs the worker's ownership.
class Engine final : public Client {
public:
    // Finds a process that the runtime may not have met yet.
    using Lookup = std::function<Result<const Peer *>(nbx_process_name_t)>;

    Engine(Worker &worker, Lookup look_up) noexcept : depot_{worker}, look_up_{std::move(look_up)} {}
    Engine(const Engine &) = delete;
    Engine &operator=(const Engine &) = delete;
    ~Engine() = default;

    std::optional<Reason> start(Arena &arena);
    void stop() noexcept;

    Worker &worker() const noexcept { return depot_.worker; }
    Finished &finished() noexcept { return depot_.finished; }
    bool has_unsent() const noexcept;
    // From now on UCX is polled in every round.
    void depend_on_ucx() noexcept;

    Communicator &add(std::unique_ptr<Communicator> communicator);
    void remove(Communicator &communicator);
    Link &link_to(const Peer &peer);

    void post(Communicator &communicator, Operation &receive)
    {
        if (communicator.oldest() == nullptr || !deliver_unexpected(communicator, receive)) {
            communicator.post(receive);
        }
    }
    void deliver(ArrivalPtr arrival, Operation &receive);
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
        return last_found_ != nullptr && last_found_->context() == context ? last_found_ : search(context);
    }
    Communicator *search(const nbx_context_id_t &context) noexcept;
    Link *link_to(nbx_process_name_t process);
    bool must_park() const noexcept { return worker().ownership().is_borrowed() || !parked_.empty(); }
    unsigned handle_parked();
    void handle(Bytes message);
    void handle_record(wire::Kind kind, Unpacker record);
    void handle_for_link(wire::Kind kind, Unpacker record);
    void take_fragment(const wire::Ticket &ticket, Bytes data);
    void arrive_whole(const wire::Envelope &envelope, Bytes data);
    void arrive(const wire::Offer &offer, Bytes data);
    Operation *match(const wire::Envelope &envelope);
    void keep(const wire::Offer &offer, Bytes data);
    bool deliver_unexpected(Communicator &communicator, Operation &receive);
    void deliver_enclosed(const wire::Envelope &envelope, Bytes data, Operation &receive);
    void deliver(const wire::Offer &offer, Bytes data, Operation &receive);
    ArrivalPtr new_arrival(const wire::Offer &offer, Bytes data);
    ArrivalPtr take_unmatched(const wire::Withdrawal &withdrawal);
    void answer_withdrawal(const wire::Withdrawal &withdrawal);

    Depot depot_;
    Lookup look_up_;
    bool depends_on_ucx_ = false;
    Communicator *last_found_ = nullptr;
    std::unordered_map<nbx_context_id_t, std::unique_ptr<Communicator>, ContextHash> communicators_;
    std::unordered_map<nbx_process_name_t, Link> links_;
    std::vector<Blob> parked_;          // messages that the helper thread has taken in
    std::vector<ArrivalPtr> early_;     // for communicators that we have not made yet
    std::vector<ArrivalPtr> abandoned_; // offers whose communicator has gone; they can still be withdrawn
    std::vector<ArrivalPtr> spare_;
};

} // namespace nbx::pml
