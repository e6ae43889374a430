// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/transport/channel.hpp"
#include "opal/mca/common/nbx/transport/poll_timer.hpp"
#include "opal/mca/common/nbx/transport/sequencer.hpp"
#include "opal/mca/common/nbx/transport/worker_lock.hpp"
#include "opal/mca/common/nbx/ucx/ucp_worker.hpp"

#include <chrono>
#include <functional>

namespace nbx {

// A component whose messages a worker delivers. The worker calls it with the worker lock held, perhaps on the
// progress thread, so these functions must make no MPI call.
class Client {
public:
    virtual void receive(Bytes message) = 0;
    // For a message that came in two parts. If this returns false, they are joined for receive().
    virtual bool try_receive(Bytes /*head*/, Bytes /*tail*/) { return false; }
    // Returns the number of events handled.
    virtual unsigned progress() = 0;

protected:
    ~Client() = default;
};

// A UCP worker, a shared-memory queue, and the channels to peers. Most calls need the worker lock.
class alignas(false_sharing_range) Worker : public WorkerLock {
public:
    // With an empty context the worker has no UCP worker, and reaches only local peers.
    static Result<std::unique_ptr<Worker>> create(const Context &context, SharedHeap &heap,
                                                  const WorkerId &id, bool shortcuts);

    // This group needs no lock. A client registers itself before it first uses the worker.
    Client *client(ClientId client_id) const noexcept
    {
        return clients_[static_cast<std::size_t>(client_id)];
    }
    const WorkerId &id() const noexcept { return id_; }
    const Blob &address() const noexcept { return ucp_.address; }
    const BlockAddress &queue_address() const noexcept { return queue_block_.address(); }
    bool has_queued_message() const noexcept { return queue().has_message(); }
    bool has_ucx_users() const noexcept { return ucx_users_.load(std::memory_order_relaxed) != 0; }
    bool wants_timed_poll() const noexcept { return timed_poll_clients_.load() != 0; }

    bool has_ucx() const noexcept { return ucp_.handle != nullptr; }
    ucp_worker_h get() const noexcept { return ucp_.handle.get(); }
    void set_client(ClientId client_id, Client *client) noexcept
    {
        assert(is_locked());
        clients_[static_cast<std::size_t>(client_id)] = client;
    }
    // The channel lasts as long as the worker. A client that keeps its endpoint or queue in use must hold it.
    Channel &channel(const Peer &peer, std::uint32_t index);
    void rest_channels(const std::function<bool(nbx_process_name_t)> &is_gone);
    MessagePtr new_message(ClientId client_id)
    {
        assert(is_locked());
        return messages_.take(client_id);
    }

    // Polls the queue, UCX and the clients, and retries backlogs. Returns the number of events handled.
    unsigned poll() noexcept;
    // For a client that has got the message which it was waiting for. The sender's later ones stay in the
    // shared-memory queue until the next poll, when their receives may have been posted.
    void cut_poll_short() noexcept { is_poll_cut_short_ = true; }

    // Polling UCX can cost a system call, so poll() rarely does it unless there has been recent UCX traffic
    // or a client counts as a user of UCX.
    void expect_ucx_traffic() noexcept { ucx_polls_left_ = polls_after_traffic; }
    void count_ucx_user(int change) noexcept
    {
        assert(is_locked());
        add_alone(ucx_users_, change);
    }

    // These two belong to the progress thread, and are null without one.
    void set_wakeups(PollTimer *timer, const WakeupSocket *socket) noexcept
    {
        poll_timer_ = timer;
        wakeup_socket_ = socket;
    }
    bool has_poll_timer() const noexcept { return poll_timer_ != nullptr; }
    const WakeupSocket *wakeup_socket() const noexcept { return wakeup_socket_; }

    // While any client has timed polls on, the progress thread polls too, so unsent messages leave without an
    // MPI call.
    void start_timed_polls(ClientId client_id) noexcept;
    void stop_timed_polls(ClientId client_id) noexcept
    {
        timed_poll_clients_.store(timed_poll_clients_.load(std::memory_order_relaxed) & ~bit_of(client_id),
                                  std::memory_order_relaxed);
    }

    void note_backlog(Channel &channel) { backlogged_.push_back(&channel); }

    // The first failure to communicate. It is final, and ends every wait.
    const std::optional<Reason> &failure() const noexcept { return failure_; }
    std::uint64_t failure_count() const noexcept { return failure_count_; }
    void fail(const Reason &reason) noexcept;
    void fail(const char *step, ucs_status_t status) noexcept;

    // Starts closing all endpoints, and returns the requests to wait for.
    std::vector<RequestHandle> close_endpoints();

private:
    static constexpr unsigned polls_after_traffic = 4096;
    static constexpr unsigned polls_between_ucx = 512;

    static unsigned bit_of(ClientId client_id) noexcept { return 1U << static_cast<unsigned>(client_id); }
    ShmQueue &queue() const noexcept { return *reinterpret_cast<ShmQueue *>(queue_block_.data()); }
    SharedBytes map_queue(const Peer &peer, std::uint32_t index);
    unsigned poll_queue();
    unsigned poll_ucx() noexcept;
    void deliver(std::size_t client_id, Bytes message);
    Sequencer &sequencer_for(const AmHeader &am_header);
    void receive_in_order(const AmHeader &am_header, Bytes head, Bytes tail);
    static ucs_status_t on_active_message(void *worker, const void *header, std::size_t header_size,
                                          void *data, std::size_t size,
                                          const ucp_am_recv_param_t *attributes) noexcept;

    std::atomic<int> ucx_users_{0};
    unsigned ucx_polls_left_ = 0;
    unsigned polls_ = 0;
    bool is_poll_cut_short_ = false;
    std::array<Client *, max_clients> clients_{};
    PollTimer *poll_timer_ = nullptr;
    const WakeupSocket *wakeup_socket_ = nullptr;
    std::atomic<unsigned> timed_poll_clients_{0};
    Block queue_block_;
    MessagePool messages_;
    std::vector<Channel *> backlogged_;
    std::optional<Reason> failure_;
    std::uint64_t failure_count_ = 0;
    WorkerId id_;
    bool shortcuts_ = true;
    std::unordered_map<WorkerId, Channel, WorkerId::Hash> channels_;
    using Senders = std::unordered_map<WorkerId, std::array<Sequencer, max_clients>, WorkerId::Hash>;
    Senders senders_;
    Senders::pointer last_sender_ = nullptr;
    UcpWorker ucp_; // last, because destroying it runs the callbacks of unfinished sends
};

} // namespace nbx
