// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/glue/parameters.h"
#include "opal/mca/common/nbx/helper.hpp"
#include "opal/mca/common/nbx/priority.hpp"
#include "opal/mca/common/nbx/worker.hpp"

#include <array>
#include <memory>
#include <mutex>
#include <tuple>

namespace nbx {

struct RuntimeSettings {
    nbx_process_name_t name = 0;
    std::string host_name;
    unsigned workers = 1;
    bool shortcuts = true;
    bool helper = true;
    void (*remark)(const std::string &) = [](const std::string &) {}; // for verbose output
    Preferences preferences{};
    std::vector<std::int32_t> local_pids{}; // of the job's other processes on this host
    bool has_unknown_neighbours = false;    // there are more, whose ids PMIx does not have yet

    unsigned ucx_workers() const noexcept { return workers + (helper ? 1 : 0); }
    std::size_t ucx_workers_on_host() const noexcept { return (local_pids.size() + 1) * ucx_workers(); }
};

// `wanted` is 0 or less for the default.
unsigned worker_count(int wanted, bool thread_multiple) noexcept;

// This process's settings. It also sets up the memory hooks, if they are wanted.
RuntimeSettings prepare_process(const nbx_shared_parameters_t &parameters);

// The process's UCP context with its worker pool, shared memory, peers and helper thread: all or nothing.
class Runtime {
public:
    // The runtime that is alive, or else a new one with these settings. The last owner tears it down.
    // The preferences are each caller's own.
    static Result<std::shared_ptr<Runtime>> acquire(const RuntimeSettings &settings);

    Runtime(Context context, RuntimeSettings settings) noexcept
        : context_{std::move(context)}, settings_{std::move(settings)}
    {
    }
    Runtime(const Runtime &) = delete;
    Runtime &operator=(const Runtime &) = delete;
    ~Runtime();

    const Context &context() const noexcept { return context_; }
    Arena &arena() noexcept { return *arena_; }
    std::span<const std::unique_ptr<Worker>> workers() const noexcept { return workers_; }
    const Introduction &self() const noexcept { return self_; }
    std::uint64_t helper_wake_ups() const noexcept { return helper_ ? helper_->wake_ups() : 0; }

    // A wrong setting that does not keep nbx from serving.
    const std::optional<Reason> &notice() const noexcept { return notice_; }
    const Priority &priority(Service service, bool across_hosts, bool lacks_shared_memory = false);

    Peer *find_peer(nbx_process_name_t name) const { return peers_.find(name); }
    Peer &add_peer(Introduction introduction) { return peers_.add(std::move(introduction), self_); }
    // Whether UCX has a way to the peer. One answer serves all peers that offer the same from the same side.
    // `rank` is what a reason calls it.
    std::optional<Reason> probe(const Peer &peer, int rank);

    // What to tell the user about a peer on this host whose memory cannot be mapped.
    static Reason explain_unshared(const Peer &peer, int rank);

    // For what UCX may still write to or call back into: it is destroyed after the workers.
    void keep_to_the_end(std::shared_ptr<void> remains) { remains_.push_back(std::move(remains)); }

private:
    static Result<std::shared_ptr<Runtime>> create(const RuntimeSettings &settings,
                                                   const std::string &choices);
    std::optional<Reason> admit(const Preferences &preferences);
    std::optional<Reason> start(const std::string &choices);
    void introduce_self(const std::string &choices, std::uint32_t incarnation);
    std::optional<Reason> try_to_connect(const Peer &peer);
    Reason explain_unreachable(Reason reason, const Peer &peer, int rank) const;
    void close_endpoints();

    Context context_;
    RuntimeSettings settings_;
    std::unique_ptr<Arena> arena_;
    Directory peers_;
    std::vector<std::shared_ptr<void>> remains_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::unique_ptr<Helper> helper_;
    Introduction self_;
    std::optional<MemoryReserve> reserve_;

    std::optional<Reason> notice_;
    std::mutex answers_mutex_;
    std::array<Preferences, service_count> preferences_;
    std::map<std::pair<Service, bool>, Priority> priorities_;
    std::map<std::tuple<std::string_view, bool, bool>, std::optional<Reason>> probes_;
};

} // namespace nbx
