// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/helper.hpp"
#include "opal/mca/common/nbx/priority.hpp"
#include "opal/mca/common/nbx/worker.hpp"

#include <memory>
#include <mutex>

namespace nbx {

struct RuntimeSettings {
    nbx_process_name_t name = 0;
    std::string host_name;
    unsigned workers = 1;
    bool shortcuts = true;
    bool helper = true;
};

// The process's UCP context with its worker pool, shared memory, peers and helper thread: all or nothing.
class Runtime {
public:
    // The runtime that is alive, or else a new one with these settings. The last owner tears it down.
    static Result<std::shared_ptr<Runtime>> acquire(const RuntimeSettings &settings);

    explicit Runtime(Context context) noexcept : context_{std::move(context)} {}
    Runtime(const Runtime &) = delete;
    Runtime &operator=(const Runtime &) = delete;
    ~Runtime();

    const Context &context() const noexcept { return context_; }
    Arena &arena() noexcept { return *arena_; }
    std::span<const std::unique_ptr<Worker>> workers() const noexcept { return workers_; }
    const Introduction &self() const noexcept { return self_; }
    std::uint64_t helper_wake_ups() const noexcept { return helper_ ? helper_->wake_ups() : 0; }

    Priority priority(bool across_hosts);

    Peer *find_peer(nbx_process_name_t name) const { return peers_.find(name); }
    Peer &add_peer(Introduction introduction) { return peers_.add(std::move(introduction), self_); }
    // Whether UCX has a way to the peer. One answer serves all peers that offer the same from the same side.
    std::optional<Reason> probe(const Peer &peer);

    // For what UCX may still write to or call back into: it is destroyed after the workers.
    void keep_to_the_end(std::shared_ptr<void> remains) { remains_.push_back(std::move(remains)); }

private:
    std::optional<Reason> start(const RuntimeSettings &settings);
    void introduce_self(const RuntimeSettings &settings, std::uint32_t incarnation);
    void close_endpoints();

    Context context_;
    std::unique_ptr<Arena> arena_;
    Directory peers_;
    std::vector<std::shared_ptr<void>> remains_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::unique_ptr<Helper> helper_;
    Introduction self_;

    std::mutex findings_mutex_;
    std::optional<std::string> foreign_fabric_;
    std::map<std::pair<std::string, bool>, std::optional<Reason>> probes_;
};

} // namespace nbx
