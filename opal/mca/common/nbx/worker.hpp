// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/channel.hpp"
#include "opal/mca/common/nbx/ownership.hpp"
#include "opal/mca/common/nbx/sequencer.hpp"
#include "opal/mca/common/nbx/ucp_worker.hpp"

#include <chrono>

namespace nbx {

class Helper;

// A component that a worker serves. Its calls come with the worker's ownership, and perhaps on the helper
// thread: they make no MPI call.
class Client {
public:
    virtual void receive(Bytes message) = 0;
    // For a message that came in two parts. If this returns false, they are joined for receive().
    virtual bool try_receive(Bytes /*head*/, Bytes /*tail*/) { return false; }
    // Returns how many things moved.
    virtual unsigned progress() = 0;

protected:
    ~Client() = default;
};

// One worker of the pool: a UCP worker, a mailbox, and the channels to peers. Unless a call says otherwise,
// it needs the ownership.
class Worker {
public:
    static Result<std::unique_ptr<Worker>> create(const Context &context, Arena &arena, const WorkerId &id,
                                                  bool shortcuts);

    // These need no ownership.
    Ownership &ownership() noexcept { return ownership_; }
    // Set before the component first uses the worker.
    Client *client(Service service) const noexcept { return clients_[static_cast<std::size_t>(service)]; }
    const WorkerId &id() const noexcept { return id_; }
    const Blob &address() const noexcept { return ucp_.address; }
    const BlockAddress &mailbox_address() const noexcept { return mailbox_block_.address(); }
    bool wants_polling() const noexcept
    {
        return mailbox().has_mail() || ucx_users_.load(std::memory_order_relaxed) != 0;
    }
    bool wants_visit() const noexcept { return wants_visit_.load(); }

    ucp_worker_h get() const noexcept { return ucp_.handle.get(); }
    void set_client(Service service, Client *client) noexcept
    {
        clients_[static_cast<std::size_t>(service)] = client;
    }
    Channel &channel(const Peer &peer, std::uint32_t index);
    MessagePtr new_message(Service service) { return messages_.take(service); }

    // Moves what can move, and returns how many things did.
    unsigned poll() noexcept;

    // Polling UCX can cost a system call, so poll() mostly leaves it out while mailboxes carry the traffic.
    void expect_ucx_traffic() noexcept { eager_polls_ = polls_after_traffic; }
    void count_ucx_user(int change) noexcept { add_alone(ucx_users_, change); }

    // For messages that still need a poll to leave: the helper makes one soon, should the program not.
    void set_visitor(Helper *helper) noexcept { visitor_ = helper; }
    bool has_visitor() const noexcept { return visitor_ != nullptr; }
    void ask_for_visits() noexcept;
    void end_visits() noexcept { wants_visit_.store(false, std::memory_order_relaxed); }

    void note_backlog(Channel &channel) { backlogged_.push_back(&channel); }

    // The first failure to communicate. It is final, and ends every wait.
    const std::optional<Reason> &failure() const noexcept { return failure_; }
    std::uint64_t failure_count() const noexcept { return failure_count_; }
    void fail(const Reason &reason) noexcept;
    void fail(const char *step, ucs_status_t status) noexcept;

    // Starts closing all endpoints, and returns what has to be waited for.
    std::vector<RequestHandle> close_endpoints();

private:
    static constexpr unsigned polls_after_traffic = 4096;
    static constexpr unsigned polls_between_ucx = 512;

    Mailbox &mailbox() const noexcept { return *reinterpret_cast<Mailbox *>(mailbox_block_.data()); }
    SharedBytes map_mailbox(const Peer &peer, std::uint32_t index) const;
    unsigned poll_mailbox();
    unsigned poll_ucx() noexcept;
    void deliver(std::size_t service, Bytes message);
    Sequencer &sequencer_for(const Envelope &envelope);
    void take_in(const Envelope &envelope, Bytes head, Bytes tail);
    static ucs_status_t on_active_message(void *worker, const void *header, std::size_t header_size,
                                          void *data, std::size_t size,
                                          const ucp_am_recv_param_t *attributes) noexcept;

    alignas(false_sharing_range) Ownership ownership_;
    std::atomic<int> ucx_users_{0};
    unsigned eager_polls_ = 0;
    unsigned polls_ = 0;
    std::array<Client *, service_count> clients_{};
    Helper *visitor_ = nullptr;
    std::atomic<bool> wants_visit_{false};
    Block mailbox_block_;
    MessagePool messages_;
    std::vector<Channel *> backlogged_;
    std::optional<Reason> failure_;
    std::uint64_t failure_count_ = 0;
    WorkerId id_;
    bool shortcuts_ = true;
    std::unordered_map<WorkerId, Channel, WorkerId::Hash> channels_;
    using Senders = std::unordered_map<WorkerId, std::array<Sequencer, service_count>, WorkerId::Hash>;
    Senders senders_;
    Senders::pointer last_sender_ = nullptr;
    UcpWorker ucp_; // last, because destroying it runs the callbacks of unfinished sends
};

} // namespace nbx
