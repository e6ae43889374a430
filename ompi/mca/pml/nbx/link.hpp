// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/burst.hpp"
#include "ompi/mca/pml/nbx/outbox.hpp"
#include "ompi/mca/pml/nbx/ucx_rendezvous.hpp"

#include <list>
#include <unordered_map>

namespace nbx::pml {

class Link;

// What all links of a worker use.
struct Depot {
    explicit Depot(Worker &its_worker) noexcept : worker{its_worker} {}

    Worker &worker;
    Finished finished;
    UcxRendezvous rendezvous{worker, finished};
    std::map<wire::Ticket, Blob> sent_ahead; // what has come of the offers that are not matched yet
    Block split_copy;                        // ours is the only one that we lead, and one at a time
    std::vector<Link *> busy;                // those that need progress
    std::uint64_t round = 0;                 // counts the polls
};

// Our traffic with one process, whatever the communicator. The sender's half is in link_sending.cpp, and the
// receiver's in link_receiving.cpp.
class Link {
public:
    Link(Depot &depot, Channel &channel) noexcept
        : depot_{depot}, channel_{channel}, outbox_{depot.worker, channel}, is_to_self_{
                                                                                channel.peer().name ==
                                                                                depot.worker.id().process}
    {
    }

    Channel &channel() const noexcept { return channel_; }
    bool is_to_self() const noexcept { return is_to_self_; }
    bool has_unsent() const noexcept { return !outbox_.is_clear(); }
    void discard_unsent() noexcept { outbox_.discard(); }
    // Returns how many things moved. The helper thread leaves the program's buffers alone.
    unsigned progress(bool is_helper);
    // True once, when the link has no more need of progress.
    bool retire_if_idle() noexcept;

    // As the sender
    // A send that does not block may be part of a burst, which send() looks out for.
    bool try_send(const wire::Envelope &envelope, Bytes bytes, bool blocks) noexcept
    {
        const bool is_sent = bytes.size() <= wire::most_data &&
                             (channel_.uses_mailbox()
                                  ? try_post(envelope, bytes)
                                  : (blocks || !watches_bursts()) && outbox_.try_send_now(envelope, bytes));
        if (is_sent) {
            count(NBX_EAGER_SENDS);
        }
        return is_sent;
    }
    void send(const wire::Envelope &envelope, Operation &send, bool blocks);
    void withdraw(const nbx_context_id_t &context, const Operation &send);
    void hear_answer(wire::Kind kind, std::uint64_t id);
    void help_with_copy(const wire::CopyOrder &order);

    // As the receiver
    void accept(const wire::Offer &offer, Operation &receive);
    // False if no receive has asked for it.
    bool take_fragment(std::uint64_t id, Bytes data);
    void answer(wire::Kind kind, std::uint64_t id);

private:
    struct Offered : UcxRendezvous::Send {
        Link *link = nullptr;
        Operation *send = nullptr;
        wire::Route route{};
        bool awaits_answer = false;
        bool is_withdrawing = false;
        bool is_streaming = false;
        std::size_t streamed = 0;
    };

    struct Pulled {
        Operation *receive;
        wire::Offer offer;
        std::size_t received = 0;
    };

    wire::Ticket ticket(std::uint64_t id) const noexcept { return {depot_.worker.id().process, id}; }
    // Follows each put.
    void see_off(bool may_hold = false);
    void watch();

    // Only the helper can promise that a batch leaves while the program computes.
    bool watches_bursts() const noexcept
    {
        return !channel_.uses_mailbox() && !channel_.peer().native_rma && depot_.worker.has_visitor();
    }
    bool try_post(const wire::Envelope &envelope, Bytes bytes) noexcept
    {
        const Buffer buffer{const_cast<char *>(reinterpret_cast<const char *>(bytes.data())), bytes.size(), 0,
                            0, nullptr};
        Data data{&buffer, 0, bytes.size()};
        if (!outbox_.try_post(wire::Kind::whole, envelope, data)) {
            return false;
        }
        if (std::exchange(round_of_last_post_, depot_.round) == depot_.round) {
            channel_.expect_more_posts();
        }
        return true;
    }
    wire::Route route_for(const Buffer &buffer, bool blocks) const noexcept;
    void offer(const wire::Envelope &envelope, Operation &send, wire::Route route);
    void send_ahead(Offered &offered);
    void finish_when_sent(Operation &send);
    void settle(Offered &offered) noexcept;
    unsigned stream();

    bool copy_from_self(const wire::Offer &offer, const Operation &receive) const noexcept;
    bool copy_from_sender(const wire::Offer &offer, const Operation &receive);

    Depot &depot_;
    Channel &channel_;
    Outbox outbox_;
    bool is_to_self_;
    bool is_busy_ = false;
    bool refuses_cross_memory_ = false;
    std::uint64_t round_of_last_post_ = 0;
    Burst burst_;
    Queue<Operation> leaving_; // all their data is in the outbox
    std::uint64_t offers_made_ = 0;
    std::size_t sent_ahead_ = 0; // for offers that have no answer yet
    std::unordered_map<std::uint64_t, Offered> offered_;
    std::list<Offered *> streaming_;
    std::unordered_map<std::uint64_t, Pulled> pulled_;
};

} // namespace nbx::pml
