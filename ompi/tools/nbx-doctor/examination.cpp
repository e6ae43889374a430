// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/examination.hpp"

#include "ompi/tools/nbx-doctor/hazards.hpp"
#include "ompi/tools/nbx-doctor/parameters.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"
#include "opal/mca/common/nbx/ucx/settings.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

#include <sys/utsname.h>

namespace nbx::doctor {
namespace {

bool is_on_in_both(const Installation &installation, const std::string &shared)
{
    return installation.number("osc_nbx_" + shared, 1) != 0 &&
           installation.number("pml_nbx_" + shared, 1) != 0;
}

RuntimeSettings settings_for(const Job &job, const Installation &installation)
{
    RuntimeSettings settings{static_cast<nbx_process_name_t>(job.rank()),
                             job.host(),
                             worker_count(installation.number("osc_nbx_workers", 0), false),
                             is_on_in_both(installation, "shortcuts"),
                             is_on_in_both(installation, "helper"),
                             Log{"nbx-doctor"},
                             {installation.number("osc_nbx_priority", -1),
                              installation.text("osc_nbx_tls", "any"),
                              installation.text("osc_nbx_devices", "any"), "osc"},
                             job.other_local_pids()};
    settings.job = {static_cast<std::size_t>(job.size()), settings.local_pids.size() + 1};
    return settings;
}

// Collective. A rank whose runtime did not start sends an empty address, and returns its own reason.
Result<Priority> probe_peers(const Job &job, const Result<std::shared_ptr<Runtime>> &started)
{
    const std::vector<Blob> addresses = job.exchange(started ? (*started)->self().pack() : Blob{});
    if (!started) {
        return started.reason();
    }
    Runtime &runtime = **started;
    bool across_hosts = false;
    bool lacks_shared_memory = false;
    for (int rank = 0; rank < job.size(); ++rank) {
        auto address = PeerAddress::unpack(addresses[rank]);
        if (!address || rank == job.rank()) {
            continue;
        }
        const Peer &peer = runtime.add_peer(std::move(*address));
        if (auto unreachable = runtime.probe(peer, rank)) {
            return *unreachable;
        }
        across_hosts = across_hosts || peer.kernel_id != runtime.self().kernel_id;
        lacks_shared_memory = lacks_shared_memory || peer.why_not_local != nullptr;
    }
    return runtime.priority(ClientId{}, across_hosts, lacks_shared_memory);
}

void add_software(Findings &findings, const Installation &installation)
{
    utsname system{};
    uname(&system);
    const unsigned hwloc = hwloc_get_api_version();
    findings.push_back({Topic::versions, "nbx", NBX_VERSION});
    findings.push_back({Topic::versions, "MPI", open_mpi_version()});
    findings.push_back({Topic::versions, "UCX", ucp_get_version_string()});
    findings.push_back({Topic::versions, "hwloc interface",
                        std::to_string(hwloc >> 16U) + "." + std::to_string(hwloc >> 8U & 0xffU)});
    findings.push_back({Topic::versions, "Linux", system.release});

    const auto obstacle = installation.obstacle();
    findings.push_back({Topic::open_mpi, "finds nbx", obstacle ? "no: " + obstacle->words : "yes",
                        obstacle ? Level::error : Level::ok});
    findings.push_back({Topic::open_mpi, "search path", installation.text("mca_base_component_path")});
    for (const char *framework : {"osc", "pml"}) {
        const std::string selection = installation.text(framework);
        findings.push_back({Topic::open_mpi, framework, selection.empty() ? "not set" : selection});
    }
    const Findings parameters = judge_parameters(installation);
    findings.insert(findings.end(), parameters.begin(), parameters.end());
}

void add_transports(Findings &findings, const Host &host, std::span<const Transport> in_use)
{
    for (const Transport &transport : host.transports) {
        const bool is_used = std::any_of(in_use.begin(), in_use.end(), [&](const Transport &one) {
            return one.name == transport.name && one.device == transport.device;
        });
        const std::string nodes = host.topology.numa_nodes_of(transport.device);
        const std::string locality = nodes.empty() ? ", no NUMA locality" : ", near NUMA node " + nodes;
        findings.push_back({Topic::transports, transport.name + "/" + transport.device,
                            (is_used ? "used" : "not used") + (transport.is_network() ? locality : "")});
    }
}

void add_limits(Findings &findings, const Host &host)
{
    findings.push_back({Topic::limits, "open files", name_limit(Limit::open_files)});
    findings.push_back({Topic::limits, "locked memory", name_limit(Limit::locked_memory)});
    findings.push_back({Topic::limits, "file size", name_limit(Limit::file_size)});
    findings.push_back({Topic::limits, "address space", name_limit(Limit::address_space)});
    findings.push_back({Topic::limits, "memory and swap", name_size(memory_capacity())});
    findings.push_back({Topic::limits, "/dev/shm", host.dev_shm_is_small ? "small" : "large enough"});
}

void add_settings(Findings &findings, std::span<const Transport> in_use)
{
    // In the order of UcxSetting::Standing.
    constexpr std::array levels{Level::ok, Level::ok, Level::note, Level::warning, Level::error};
    constexpr std::array standings{"valid", "valid, ", "no effect: ", "mistaken: ", "invalid: "};
    UcxSettings settings;
    settings.compare_with(in_use);
    for (const UcxSetting &setting : settings.all()) {
        const auto standing = static_cast<std::size_t>(setting.standing);
        findings.push_back({Topic::settings, setting.typed.name,
                            "'" + setting.typed.value + "' (" + standings[standing] + setting.remark + ")",
                            levels[standing], setting.fix});
    }
}

Finding selection_from(const Result<Priority> &priority)
{
    if (priority) {
        return {Topic::selection, "UCX",
                "works, priority " + std::to_string(priority->value) + ": " + priority->basis};
    }
    const Cause cause = priority.reason().cause;
    return {Topic::selection, "UCX",
            std::string{headline_of(cause)}.append(" [").append(code_of(cause)).append("]"), Level::error};
}

// What keeps a component that is wanted from serving, although UCX works.
std::optional<Reason> obstacle_in(const Installation &installation, const Runtime &runtime)
{
    if (auto obstacle = installation.obstacle(); obstacle || !installation.is_named("nbx", "pml")) {
        return obstacle;
    }
    return check_allowed(runtime.context().transports(),
                         {.tls = installation.text("pml_nbx_tls", "any"), .framework = "pml"});
}

int lowest(const Job &job, int own)
{
    const Bytes bytes = bytes_of(own);
    for (const Blob &theirs : job.exchange({bytes.begin(), bytes.end()})) {
        own = std::min(own, load<int>(theirs.data()));
    }
    return own;
}

} // namespace

Diagnosis examine(const Job &job, const Installation &installation)
{
    const RuntimeSettings settings = settings_for(job, installation);
    const bool shm_is_small = is_dev_shm_small(settings.ucx_workers_on_host());
    const auto runtime = Runtime::acquire(settings);
    const Result<Priority> priority = probe_peers(job, runtime);

    Findings findings;
    add_software(findings, installation);
    // The calls that describe UCX are not safe in a release that we do not know.
    if (!Context::check_version()) {
        const Host host{installation,         Topology::load(),
                        transports_of_host(), may_attach(settings.local_pids),
                        shm_is_small,         Job::is_launched()};
        const auto in_use =
            runtime ? std::span{(*runtime)->context().transports()} : std::span<const Transport>{};
        add_transports(findings, host, in_use);
        add_limits(findings, host);
        add_settings(findings, in_use);
        const Findings hazards = find_hazards(host);
        findings.insert(findings.end(), hazards.begin(), hazards.end());
    }
    findings.push_back(selection_from(priority));

    const auto own_reason = priority ? obstacle_in(installation, **runtime) : priority.reason();
    return {job.size(), group(job.exchange(pack(job.host(), findings))),
            merge_rank_errors(job.exchange(pack_rank_error(job.host(), own_reason))),
            lowest(job, priority ? priority->value : -1),
            lowest(job, runtime && (*runtime)->self().native_rma ? 1 : 0) == 1};
}

} // namespace nbx::doctor
