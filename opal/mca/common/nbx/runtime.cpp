// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/runtime.hpp"

#include "opal/mca/common/nbx/topology.hpp"
#include "opal/mca/common/nbx/ucx_log.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <set>

namespace nbx {
namespace {

// Every window was flushed before it went, so closing loses nothing when a peer has left and cannot answer.
constexpr std::chrono::milliseconds closing_patience{200};

std::string kernel_id(const std::string &host_name)
{
    std::string boot_id;
    std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot_id;
    return boot_id.empty() ? host_name : boot_id;
}

std::string transport_names(const Context &context)
{
    std::set<std::string> names;
    for (const Transport &transport : context.transports()) {
        names.insert(transport.name);
    }
    std::string list;
    for (const std::string &name : names) {
        list += (list.empty() ? "" : ",") + name;
    }
    return list;
}

} // namespace

Result<std::shared_ptr<Runtime>> Runtime::acquire(const RuntimeSettings &settings)
{
    static std::mutex mutex;
    static std::weak_ptr<Runtime> alive;
    const std::lock_guard lock{mutex};
    if (auto runtime = alive.lock()) {
        return runtime;
    }
    auto context = Context::create();
    if (!context) {
        return context.reason();
    }
    auto runtime = std::make_shared<Runtime>(std::move(*context));
    if (auto failure = runtime->start(settings)) {
        return *failure;
    }
    alive = runtime;
    return runtime;
}

std::optional<Reason> Runtime::start(const RuntimeSettings &settings)
{
    static std::uint32_t incarnations = 0;
    const std::uint32_t incarnation = ++incarnations;
    auto arena = Arena::create();
    if (!arena) {
        return arena.reason();
    }
    arena_ = std::move(*arena);
    for (std::uint32_t index = 0; index < settings.workers; ++index) {
        auto worker =
            Worker::create(context_, *arena_, {settings.name, incarnation, index}, settings.shortcuts);
        if (!worker) {
            return worker.reason();
        }
        workers_.push_back(std::move(*worker));
    }
    if (settings.helper) {
        auto helper = Helper::start(context_, workers_);
        if (!helper) {
            return helper.reason();
        }
        helper_ = std::move(*helper);
    }
    introduce_self(settings, incarnation);
    add_peer(self_);
    return std::nullopt;
}

void Runtime::introduce_self(const RuntimeSettings &settings, std::uint32_t incarnation)
{
    self_.name = settings.name;
    self_.incarnation = incarnation;
    self_.host_name = settings.host_name;
    self_.kernel_id = kernel_id(settings.host_name);
    self_.transports = transport_names(context_);
    self_.native_rma = std::any_of(context_.transports().begin(), context_.transports().end(),
                                   [](const Transport &transport) { return transport.has_native_rma(); });
    self_.arena = arena_->address();
    if (helper_) {
        self_.bell = helper_->bell_address();
        self_.doorbell_address = helper_->doorbell_address();
    }
    for (const auto &worker : workers_) {
        self_.worker_addresses.push_back(worker->address());
        self_.mailboxes.push_back(worker->mailbox_address());
    }
}

Runtime::~Runtime()
{
    helper_.reset();
    // Peers leave at their own pace, and what UCX has to say about that is no news to the user.
    const LogCapture silence;
    try {
        close_endpoints();
    } catch (const std::bad_alloc &) {
        // The workers destroy what is still open.
    }
    workers_.clear();
}

void Runtime::close_endpoints()
{
    std::vector<RequestHandle> closing;
    for (const auto &worker : workers_) {
        auto requests = worker->close_endpoints();
        std::move(requests.begin(), requests.end(), std::back_inserter(closing));
    }
    const auto deadline = std::chrono::steady_clock::now() + closing_patience;
    spin_until([&] {
        for (const auto &worker : workers_) {
            ucp_worker_progress(worker->get());
        }
        std::erase_if(
            closing, [](auto &request) { return ucp_request_check_status(request.get()) != UCS_INPROGRESS; });
        return closing.empty() || std::chrono::steady_clock::now() > deadline;
    });
}

Priority Runtime::priority(bool across_hosts)
{
    if (!across_hosts) {
        return priority_of(context_.transports(), {});
    }
    const std::lock_guard lock{findings_mutex_};
    if (!foreign_fabric_) {
        foreign_fabric_ = find_foreign_fabric();
    }
    return priority_of(context_.transports(), *foreign_fabric_);
}

std::optional<Reason> Runtime::probe(const Peer &peer)
{
    const std::lock_guard lock{findings_mutex_};
    const auto [answer, is_new] = probes_.try_emplace({peer.transports, peer.kernel_id == self_.kernel_id});
    if (is_new) {
        Worker &worker = *workers_.front();
        const std::lock_guard owner{worker.ownership()};
        if (const auto endpoint = worker.channel(peer, 0).endpoint(); !endpoint) {
            answer->second = endpoint.reason();
        }
    }
    return answer->second;
}

} // namespace nbx
