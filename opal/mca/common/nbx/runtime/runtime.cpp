// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/runtime/runtime.hpp"

#include "opal/mca/common/nbx/config/fabric.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/ucx/log.hpp"
#include "opal/mca/common/nbx/ucx/precautions.hpp"
#include "opal/mca/common/nbx/ucx/settings.hpp"
#include "opal/mca/common/nbx/ucx/tcp_tuning.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <set>

#include <sched.h>
#include <sys/stat.h>

namespace nbx {
namespace {

// A peer that has exited never acks a close. Giving up loses nothing, since the clients have flushed by then.
constexpr std::chrono::milliseconds close_timeout{200};

std::string kernel_id(const std::string &host_name)
{
    std::string boot_id;
    std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot_id;
    return boot_id.empty() ? host_name : boot_id;
}

std::uint64_t pid_namespace() noexcept
{
    struct stat link {};
    return stat("/proc/self/ns/pid", &link) == 0 ? link.st_ino : 0;
}

std::string transport_names(const Context &context)
{
    std::set<std::string> names;
    for (const Transport &transport : context.transports()) {
        names.insert(transport.name);
    }
    return join(Names{names.begin(), names.end()}, ",");
}

// This includes a margin for the files that Open MPI and the program open next.
unsigned descriptors_needed(unsigned workers) noexcept
{
    constexpr unsigned for_each_worker = 12;
    constexpr unsigned besides = 16;
    return besides + for_each_worker * workers;
}

} // namespace

// A worker costs memory and descriptors, and more than one helps only threads that run at once.
unsigned worker_count(int wanted, bool thread_multiple) noexcept
{
    constexpr int max_by_default = 4;

    if (wanted > 0) {
        return std::min(wanted, max_workers);
    }
    cpu_set_t cores;
    if (!thread_multiple || sched_getaffinity(0, sizeof cores, &cores) != 0) {
        return 1;
    }
    return std::clamp(CPU_COUNT(&cores), 1, max_by_default);
}

RuntimeSettings settings_of_process(const nbx_shared_parameters_t &parameters, std::size_t job_size)
{
    RuntimeSettings settings{nbx_own_name(), nbx_host_name(),
                             worker_count(parameters.workers, nbx_thread_multiple()), parameters.shortcuts,
                             parameters.progress_thread};
    settings.job = {job_size, nbx_local_peer_count() + std::size_t{1}};
    return settings;
}

RuntimeSettings prepare_process(const nbx_shared_parameters_t &parameters, std::size_t job_size)
{
    if (parameters.opal_mem_hooks) {
        nbx_forward_memory_releases();
    }
    return settings_of_process(parameters, job_size);
}

Result<std::shared_ptr<Runtime>> Runtime::acquire(const RuntimeSettings &settings)
{
    static std::mutex mutex;
    static std::weak_ptr<Runtime> alive;
    const std::lock_guard lock{mutex};
    if (auto runtime = alive.lock()) {
        if (auto refusal = runtime->add_client(settings.preferences)) {
            return *refusal;
        }
        return runtime;
    }
    if (nbx_has_legacy_cuda()) {
        return Reason{Cause::device_memory, "checking Open MPI's support for GPUs",
                      "this Open MPI 4.1 is CUDA-aware, and this host has a CUDA driver",
                      "opal_cuda_support=1"};
    }
    if (auto too_old = Context::check_version()) {
        return *too_old;
    }
    if (auto too_few = check_spare_descriptors(descriptors_needed(settings.ucx_workers()))) {
        return *too_few;
    }
    UcxSettings ucx;
    auto runtime = create(settings, ucx.choices());
    if (!runtime) {
        return ucx.blame(runtime.reason());
    }
    ucx.compare_with((*runtime)->context_.transports());
    (*runtime)->notice_ = ucx.notice();
    for (const UcxSetting &setting : ucx.all()) {
        if (!setting.remark.empty()) {
            settings.log.remark(setting.typed.assignment() + ": " + setting.remark);
        }
    }
    watch_log_for_shortages();
    alive = *runtime;
    return runtime;
}

Result<std::shared_ptr<Runtime>> Runtime::create(const RuntimeSettings &settings, const std::string &choices)
{
    const auto precautions = take_precautions(
        settings.has_unknown_local_peers ? may_likely_attach() : may_attach(settings.local_pids));
    if (!precautions) {
        return precautions.reason();
    }
    const LogCapture log;
    auto context =
        Context::create(precautions->transports, settings.preferences.uses_rendezvous, settings.job);
    if (!context) {
        return context.reason();
    }
    auto runtime = std::make_shared<Runtime>(std::move(*context), settings);
    // add_client() would take its mutex after the log's, against the lock order. No other thread is here yet.
    runtime->preferences_[static_cast<std::size_t>(settings.preferences.client_id)] = settings.preferences;
    if (auto refusal = check_allowed(runtime->context_.transports(), settings.preferences)) {
        return *refusal;
    }
    const std::set<int> earlier_segments = attached_sysv_segments();
    if (auto failure = runtime->start(choices)) {
        const bool uses_posix = mentions(transport_names(runtime->context_), "posix");
        return uses_posix ? blame_dev_shm(*failure, settings.ucx_workers_on_host()) : *failure;
    }
    close_new_sysv_segments(earlier_segments);
    for (const std::string &remark : precautions->remarks) {
        settings.log.remark(remark);
    }
    for (const std::string &line : log.lines()) {
        if (!is_about_tcp_tuning(line)) {
            settings.log.remark("UCX says \"" + line + "\"");
        }
    }
    return runtime;
}

Result<std::shared_ptr<Runtime>> Runtime::create_shm_only(const RuntimeSettings &settings)
{
    auto runtime = std::make_shared<Runtime>(Context{}, settings);
    if (auto failure = runtime->start({})) {
        return *failure;
    }
    return runtime;
}

std::optional<Reason> Runtime::add_client(const Preferences &preferences)
{
    const std::lock_guard lock{cache_mutex_};
    preferences_[static_cast<std::size_t>(preferences.client_id)] = preferences;
    return check_allowed(context_.transports(), preferences);
}

std::optional<Reason> Runtime::start(const std::string &choices)
{
    static std::atomic<std::uint32_t> incarnations{0};
    const std::uint32_t incarnation = ++incarnations;
    auto file = HeapFile::of_process();
    if (!file) {
        return file.reason();
    }
    heap_ = std::make_unique<SharedHeap>(std::move(*file));
    for (std::uint32_t index = 0; index < settings_.workers; ++index) {
        auto worker =
            Worker::create(context_, *heap_, {settings_.name, incarnation, index}, settings_.shortcuts);
        if (!worker) {
            return worker.reason();
        }
        workers_.push_back(std::move(*worker));
    }
    if (settings_.progress_thread) {
        auto progress_thread = ProgressThread::start(context_, heap_->file(), workers_, settings_.job);
        if (!progress_thread) {
            return progress_thread.reason();
        }
        progress_thread_ = std::move(*progress_thread);
        for (const auto &worker : workers_) {
            worker->set_wakeups(&progress_thread_->poll_timer(), &progress_thread_->wakeup_socket());
        }
    }
    reserve_.emplace();
    fill_own_address(choices, incarnation);
    add_peer(self_);
    return std::nullopt;
}

void Runtime::fill_own_address(const std::string &choices, std::uint32_t incarnation)
{
    self_.name = settings_.name;
    self_.incarnation = incarnation;
    self_.host_name = settings_.host_name;
    self_.kernel_id = kernel_id(settings_.host_name);
    self_.transports = transport_names(context_);
    self_.available = name_transports(context_.transports());
    self_.choices = choices;
    self_.reaches_other_hosts = std::any_of(
        context_.transports().begin(), context_.transports().end(),
        [](const Transport &transport) { return transport.is_network() && transport.device != "lo"; });
    self_.native_rma = std::any_of(context_.transports().begin(), context_.transports().end(),
                                   [](const Transport &transport) { return transport.has_native_rma(); });
    self_.tcp_segments = context_.tcp_segments();
    self_.heap = address_of_file(heap_->file());
    self_.pid_namespace = pid_namespace();
    if (progress_thread_) {
        self_.socket = progress_thread_->socket_address();
        self_.wakeup_socket = progress_thread_->wakeup_socket().address();
        self_.wakeup_address = progress_thread_->wakeup_address();
    }
    for (const auto &worker : workers_) {
        self_.worker_addresses.push_back(worker->address());
        self_.queues.push_back(worker->queue_address());
    }
}

// The progress thread runs until the endpoints are closed: a peer may still be connecting to its worker.
Runtime::~Runtime()
{
    if (heap_) {
        heap_->retire();
    }
    for (const auto &worker : workers_) {
        worker->lock(); // never released; before the LogCapture, which the lock's holder may wait for
        worker->set_wakeups(nullptr, nullptr);
        for (std::size_t client = 0; client < max_clients; ++client) {
            worker->stop_timed_polls(static_cast<ClientId>(client));
        }
    }
    const LogCapture log;
    try {
        close_endpoints();
    } catch (const std::bad_alloc &) {
        // The workers destroy what is still open.
    }
    if (progress_thread_ && !progress_thread_->stop()) {
        context_.leave_behind();
    }
    progress_thread_.reset();
    workers_.clear();
    try {
        for (const std::string &line : log.lines()) {
            settings_.log.remark("closing down, perhaps after a peer has left: UCX says \"" + line + "\"");
        }
    } catch (const std::bad_alloc &) {
        return; // only remarks are lost
    }
}

void Runtime::close_endpoints()
{
    std::vector<RequestHandle> closing;
    for (const auto &worker : workers_) {
        auto requests = worker->close_endpoints();
        std::move(requests.begin(), requests.end(), std::back_inserter(closing));
    }
    // Traffic restarts the timeout, because UCX can crash if a worker is destroyed while it answers a get.
    auto deadline = std::chrono::steady_clock::now() + close_timeout;
    spin_until([&] {
        for (const auto &worker : workers_) {
            if (worker->has_ucx() && ucp_worker_progress(worker->get()) != 0) {
                deadline = std::chrono::steady_clock::now() + close_timeout;
            }
        }
        std::erase_if(
            closing, [](auto &request) { return ucp_request_check_status(request.get()) != UCS_INPROGRESS; });
        return closing.empty() || std::chrono::steady_clock::now() > deadline;
    });
}

const Priority &Runtime::priority(ClientId client_id, bool across_hosts, bool lacks_shared_memory)
{
    static const Priority unshared{below_stock, "ranks of one host cannot share memory"};
    const std::lock_guard lock{cache_mutex_};
    const Preferences &preferences = preferences_[static_cast<std::size_t>(client_id)];
    if (lacks_shared_memory && preferences.priority < 0) {
        return unshared;
    }
    const auto [known, is_new] = priorities_.try_emplace({client_id, across_hosts});
    if (is_new) {
        known->second = priority_of(context_.transports(), across_hosts ? foreign_fabric() : "", preferences);
    }
    return known->second;
}

} // namespace nbx
