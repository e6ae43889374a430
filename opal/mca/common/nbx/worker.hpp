// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/channel.hpp"
#include "opal/mca/common/nbx/ownership.hpp"
#include "opal/mca/common/nbx/sequencer.hpp"
#include "opal/mca/common/nbx/ucp_worker.hpp"

#include <chrono>

namespace nbx {

// The component that a worker serves. Both calls come with the worker's ownership, and perhaps on the helper
// thread: they make no MPI call.
class Client {
public:
    virtual void receive(Bytes message) = 0;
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
    Client *client() const noexcept { return client_; } // set before the first window
    const WorkerId &id() const noexcept { return id_; }
    const Blob &address() const noexcept { return ucp_.address; }
    const BlockAddress &mailbox_address() const noexcept { return mailbox_block_.address(); }
    bool wants_polling() const noexcept
    {
        return mailbox().has_mail() || ucx_users_.load(std::memory_order_relaxed) != 0;
    }

    ucp_worker_h get() const noexcept { return ucp_.handle.get(); }
    void set_client(Client *client) noexcept { client_ = client; }
    Channel &channel(const Peer &peer, std::uint32_t index);
    MessagePtr new_message() { return messages_.take(); }

    // Moves what can move, and returns how many things did.
    unsigned poll() noexcept;

    // Polling UCX can cost a system call, so poll() mostly leaves it out while mailboxes carry the traffic.
    void expect_ucx_traffic() noexcept { eager_polls_ = polls_after_traffic; }
    void count_ucx_user(int change) noexcept { add_alone(ucx_users_, change); }

    void note_backlog(Channel &channel) { backlogged_.push_back(&channel); }

    // The first failure to communicate. It is final, and ends every wait.
    const std::optional<Reason> &failure() const noexcept { return failure_; }
    void fail(const Reason &reason) noexcept;
    void fail(const char *step, ucs_status_t status) noexcept;

    // Starts closing all endpoints, and returns what has to be waited for.
    std::vector<RequestHandle> close_endpoints();

private:
    static constexpr unsigned polls_after_traffic = 4096;
    static constexpr unsigned polls_between_ucx = 64;

    Mailbox &mailbox() const noexcept { return *reinterpret_cast<Mailbox *>(mailbox_block_.data()); }
    SharedBytes map_mailbox(const Peer &peer, std::uint32_t index) const;
    unsigned poll_mailbox();
    unsigned poll_ucx() noexcept;
    void deliver(Bytes message);
    static ucs_status_t on_active_message(void *worker, const void *header, std::size_t header_size,
                                          void *data, std::size_t size,
                                          const ucp_am_recv_param_t *attributes) noexcept;

    alignas(false_sharing_range) Ownership ownership_;
    std::atomic<int> ucx_users_{0};
    unsigned eager_polls_ = 0;
    unsigned polls_ = 0;
    Client *client_ = nullptr;
    Block mailbox_block_;
    MessagePool messages_;
    std::vector<Channel *> backlogged_;
    std::optional<Reason> failure_;
    WorkerId id_;
    bool shortcuts_ = true;
    std::unordered_map<WorkerId, Channel, WorkerId::Hash> channels_;
    std::unordered_map<WorkerId, Sequencer, WorkerId::Hash> senders_;
    UcpWorker ucp_; // last, because destroying it runs the callbacks of unfinished sends
};

} // namespace nbx
