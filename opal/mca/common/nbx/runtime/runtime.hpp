// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/progress/progress_thread.hpp"
#include "opal/mca/common/nbx/report/reporter.hpp"
#include "opal/mca/common/nbx/runtime/priority.hpp"
#include "opal/mca/common/nbx/transport/peer_table.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

#include <array>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

namespace nbx {

struct RuntimeSettings {
    nbx_process_name_t name = 0;
    std::string host_name;
    unsigned workers = 1;
    bool shortcuts = true;
    bool progress_thread = true;
    Log log{"nbx"};
    Preferences preferences{};
    std::vector<std::int32_t> local_pids{}; // of the job's other processes on this host
    bool has_unknown_local_peers = false;   // local_pids is incomplete, since the modex has not ended
    JobSize job{};

    unsigned ucx_workers() const noexcept { return workers + (progress_thread ? 1 : 0); }
    std::size_t ucx_workers_on_host() const noexcept { return (local_pids.size() + 1) * ucx_workers(); }
};

inline constexpr int max_workers = 64;

// `wanted` is 0 or less for the default.
unsigned worker_count(int wanted, bool thread_multiple) noexcept;

RuntimeSettings settings_of_process(const nbx_shared_parameters_t &parameters, std::size_t job_size);
// The same before UCX is started: it also installs the memory hooks if the parameters ask for them.
RuntimeSettings prepare_process(const nbx_shared_parameters_t &parameters, std::size_t job_size);

// The UCP context, workers, shared heap, peers and progress thread that a process's clients share.
class Runtime : Immovable {
public:
    // Returns the process's runtime, which the first client creates with its settings and the last one
    // destroys. Of a later client's settings, only the preferences count.
    static Result<std::shared_ptr<Runtime>> acquire(const RuntimeSettings &settings);
    // Makes another runtime, which has no UCX and so reaches only local peers. It starts in a fraction of the
    // time, opens no network device, and belongs to the caller alone.
    static Result<std::shared_ptr<Runtime>> create_shm_only(const RuntimeSettings &settings);

    Runtime(Context context, RuntimeSettings settings) noexcept
        : context_{std::move(context)}, settings_{std::move(settings)}
    {
    }
    ~Runtime();

    const Context &context() const noexcept { return context_; }
    SharedHeap &heap() noexcept { return *heap_; }
    std::span<const std::unique_ptr<Worker>> workers() const noexcept { return workers_; }
    const PeerAddress &self() const noexcept { return self_; }
    std::uint64_t wake_ups() const noexcept { return progress_thread_ ? progress_thread_->wake_ups() : 0; }

    // A wrong setting that does not keep nbx from serving.
    const std::optional<Reason> &notice() const noexcept { return notice_; }
    const Priority &priority(ClientId client_id, bool across_hosts, bool lacks_shared_memory = false);

    PeerTable &peers() noexcept { return peers_; }
    Peer *find_peer(nbx_process_name_t name) { return peers_.find(name); }
    Peer &add_peer(PeerAddress address) { return peers_.add(std::move(address), self_); }
    // Returns why UCX cannot reach the peer, if it cannot; the reason calls the peer `rank`. The result is
    // reused for all peers that have the same transports and are, like this one, on this host or off it.
    // `peer` may come from PeerTable::glance.
    std::optional<Reason> probe(const Peer &peer, int rank);

    // Whether we can map that process's memory, copy to it by its id, and wake it. The kernel's rules for
    // these are transitive. So if each
    // rank of a ring passes for the next, all pass for each other.
    bool shares_host_with(const PeerAddress &peer) const;
    // What to tell the user about a peer on this host whose memory cannot be mapped.
    static Reason explain_unshared(const Peer &peer, int rank);

    // Keeps an object alive until the workers are destroyed, since UCX may still write to it or call it.
    void keep_to_the_end(std::shared_ptr<void> remains) { remains_.push_back(std::move(remains)); }

private:
    static Result<std::shared_ptr<Runtime>> create(const RuntimeSettings &settings,
                                                   const std::string &choices);
    std::optional<Reason> add_client(const Preferences &preferences);
    std::optional<Reason> start(const std::string &choices);
    void fill_own_address(const std::string &choices, std::uint32_t incarnation);
    std::optional<Reason> try_to_connect(const Peer &peer);
    void note_route(const Peer &peer);
    Reason explain_unreachable(Reason reason, const Peer &peer, int rank) const;
    void close_endpoints();

    Context context_;
    RuntimeSettings settings_;
    std::unique_ptr<SharedHeap> heap_;
    PeerTable peers_;
    std::vector<std::shared_ptr<void>> remains_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::unique_ptr<ProgressThread> progress_thread_;
    PeerAddress self_;
    std::optional<MemoryReserve> reserve_;

    std::optional<Reason> notice_;
    std::mutex cache_mutex_;
    std::array<Preferences, max_clients> preferences_;
    std::map<std::pair<ClientId, bool>, Priority> priorities_;
    std::map<std::tuple<std::string, bool, bool>, std::optional<Reason>> probes_;
    std::set<std::tuple<std::string, bool, bool>> noted_routes_;
};

} // namespace nbx
