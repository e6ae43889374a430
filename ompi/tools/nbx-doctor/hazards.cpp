// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/hazards.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/config/fabric.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <dlfcn.h>

// configure looks for a file of PMIx that sets the search path.
#ifndef NBX_HIDING_FILE
#define NBX_HIDING_FILE ""
#endif

namespace nbx::doctor {
namespace {

using Hazard = std::optional<Finding>;

Finding hazard(std::string code, Level level, std::string what, std::string remedy)
{
    return {Topic::hazards, std::move(code), std::move(what), level, std::move(remedy)};
}

bool has_rdma(const Host &host)
{
    return std::any_of(host.transports.begin(), host.transports.end(),
                       [](const Transport &transport) { return transport.uses_rdma_device(); });
}

Names hwloc_plugin_directories()
{
    Dl_info library{};
    const bool is_known = dladdr(dlsym(RTLD_NEXT, "hwloc_get_api_version"), &library) != 0;
    std::string path =
        value_of_variable("HWLOC_PLUGINS_PATH")
            .value_or(is_known ? (std::filesystem::path{library.dli_fname}.parent_path() / "hwloc").string()
                               : "");
    std::replace(path.begin(), path.end(), ':', ',');
    return items_of(path);
}

Hazard gpu_plugins(const Host &host)
{
    const Names directories = hwloc_plugin_directories();
    Names blacklist = items_of(value_of_variable("HWLOC_PLUGINS_BLACKLIST").value_or(""));
    Names found;
    for (const std::string &plugin :
         items_of("hwloc_cuda hwloc_nvml hwloc_opencl hwloc_rsmi hwloc_levelzero hwloc_gl")) {
        const auto has_plugin = [&](const std::filesystem::path &directory) {
            std::error_code unreadable;
            return exists(directory / (plugin + ".so"), unreadable);
        };
        if (!holds(blacklist, plugin) && std::any_of(directories.begin(), directories.end(), has_plugin)) {
            found.push_back(plugin);
            blacklist.push_back(plugin);
        }
    }
    if (found.empty() || host.topology.has_gpu()) {
        return std::nullopt;
    }
    return hazard(
        "gpu-plugins-without-gpu", Level::note,
        "This host has no GPU, yet mpirun loads " + join(found, ", ") +
            ". Such plugins can start a GPU library's threads, which have crashed launchers. nbx loads none.",
        "If mpirun crashes, first: export HWLOC_PLUGINS_BLACKLIST=" + join(blacklist, ","));
}

Hazard own_prefix(const Host &host)
{
    if (!host.installation.needs_nbx_env()) {
        return std::nullopt;
    }
    return hazard("needs-nbx-env", Level::note,
                  "nbx is installed in a prefix of its own, where plain mpirun does not look.",
                  "Start programs with the nbx-env beside this doctor, as in: nbx-env mpirun ./app");
}

// Under a launcher there is no hazard if nbx was found. Nor is one reported where nbx-env is needed anyway.
Hazard hidden_components(const Host &host)
{
    if (host.installation.needs_nbx_env()) {
        return std::nullopt;
    }
    if (host.is_launched ? host.installation.has("nbx")
                         : !value_of_variable("PMIX_MCA_mca_base_component_path").value_or("").empty()) {
        return std::nullopt;
    }
    const std::filesystem::path path{NBX_HIDING_FILE};
    std::ifstream file{path};
    for (std::string line; std::getline(file, line);) {
        if (line.erase(0, line.find_first_not_of(' ')).starts_with("mca_base_component_path")) {
            return hazard("hidden-by-pmix", Level::warning,
                          "Plain mpirun will not find nbx, because " + path.string() +
                              " replaces Open MPI's search path.",
                          "Use nbx-env mpirun, or comment out mca_base_component_path in that file.");
        }
    }
    return std::nullopt;
}

Hazard stock_component(const Host &host)
{
    const Installation &installation = host.installation;
    const bool overrides_ucx = !installation.obstacle() &&
                               installation.number("osc_nbx_replace_ucx", 1) != 0 &&
                               !installation.is_named("ucx");
    if (overrides_ucx || !installation.is_selectable("ucx") ||
        !(installation.has("ucx") || installation.is_named("ucx")) || has_rdma(host)) {
        return std::nullopt;
    }
    return hazard(
        "stock-osc-ucx", Level::warning,
        "osc/ucx will be asked for windows. Without InfiniBand, that of Open MPI 5 prints a false "
        "error for each.",
        "Let nbx override it: leave ucx out of the parameter osc, and leave osc_nbx_replace_ucx on.");
}

Hazard idle_infiniband(const Host &host)
{
    if (has_rdma(host) || !holds(setting_names(), "IB_GID_INDEX")) {
        return std::nullopt;
    }
    return hazard("infiniband-without-device", Level::note,
                  "UCX is built for InfiniBand and finds none. That is harmless for nbx, which opens no "
                  "connection manager.",
                  {});
}

Hazard undriven_fabric(const Host & /*host*/)
{
    const std::string fabric = foreign_fabric();
    if (fabric.empty()) {
        return std::nullopt;
    }
    return hazard("foreign-fabric", Level::note,
                  "This host has " + fabric +
                      ", which UCX does not drive. nbx leaves windows across hosts to osc/rdma.",
                  "To use nbx there too: --mca osc nbx");
}

Hazard locked_memory(const Host &host)
{
    if (!has_rdma(host) || !limit_on(Limit::locked_memory)) {
        return std::nullopt;
    }
    return hazard("little-locked-memory", Level::warning,
                  "With " + name_limit(Limit::locked_memory) +
                      ", the network card cannot register a larger window.",
                  fix_for({Cause::locked_memory_limit, {}, {}}));
}

Hazard descriptors(const Host & /*host*/)
{
    constexpr std::uint64_t usual = 1024;
    if (limit_on(Limit::open_files).value_or(usual) >= usual) {
        return std::nullopt;
    }
    return hazard("few-descriptors", Level::warning,
                  "With " + name_limit(Limit::open_files) +
                      ", a job may run out: each peer over TCP takes descriptors.",
                  fix_for({Cause::descriptor_limit, {}, {}}));
}

Hazard small_dev_shm(const Host &host)
{
    if (!host.dev_shm_is_small) {
        return std::nullopt;
    }
    return hazard("small-dev-shm", Level::note,
                  "/dev/shm is small. nbx does without it, but Open MPI itself may need the room.",
                  "Enlarge it, as with docker run --shm-size=1g.");
}

Hazard forbidden_attach(const Host &host)
{
    if (host.may_attach) {
        return std::nullopt;
    }
    return hazard("attach-forbidden", Level::note,
                  "This host's ranks may not attach to each other's memory. nbx works without UCX's cma "
                  "transport, at the cost of a copy.",
                  "Run a host's ranks in one container, with --cap-add=SYS_PTRACE.");
}

} // namespace

Findings find_hazards(const Host &host)
{
    Findings findings;
    for (const auto look_for :
         {own_prefix, hidden_components, stock_component, gpu_plugins, locked_memory, descriptors,
          small_dev_shm, forbidden_attach, undriven_fabric, idle_infiniband}) {
        if (Hazard found = look_for(host)) {
            findings.push_back(std::move(*found));
        }
    }
    return findings;
}

} // namespace nbx::doctor
