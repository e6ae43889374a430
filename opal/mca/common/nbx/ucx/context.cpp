// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/context.hpp"

#include "opal/mca/common/nbx/ucx/catalogue.hpp"
#include "opal/mca/common/nbx/ucx/log.hpp"
#include "opal/mca/common/nbx/ucx/precautions.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <sstream>

#include <dlfcn.h>

namespace nbx {
namespace {

ucp_params_t context_parameters(const JobSize &job) noexcept
{
    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                            UCP_PARAM_FIELD_REQUEST_SIZE | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                            UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
    parameters.estimated_num_eps = job.ranks;
    parameters.estimated_num_ppn = job.ranks_on_host;
    parameters.request_size = Context::request_space;
    parameters.features =
        UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    parameters.mt_workers_shared = 1;
    return parameters;
}

Result<ConfigHandle> read_config(const std::string &transports)
{
    auto config = read_ucp_settings();
    if (!config) {
        return config;
    }
    const LogCapture log;
    ucp_config_t *settings = config->get();
    // Ranks exchange worker addresses, so nbx needs no connection manager. Opening one has crashed on hosts
    // without InfiniBand.
    if (const ucs_status_t status = ucp_config_modify(settings, "SOCKADDR_TLS_PRIORITY", "");
        status != UCS_OK) {
        return log.failure(Cause::ucx_failed, "turning off UCX's connection managers", status);
    }
    // From 1.22, UCX refuses every put and get if its newer protocols are turned off.
    if (loaded_ucx_version() >= UcxVersion{1, 22, 0}) {
        if (const ucs_status_t status = ucp_config_modify(settings, "PROTO_ENABLE", "y"); status != UCS_OK) {
            return log.failure(Cause::ucx_failed, "turning on UCX's newer protocols", status);
        }
    }
    const ucs_status_t status =
        transports.empty() ? UCS_OK : ucp_config_modify(settings, "TLS", transports.c_str());
    if (status != UCS_OK) {
        return log.failure(Cause::ucx_failed, "choosing UCX's transports", status);
    }
    return config;
}

} // namespace

std::vector<Transport> parse_transports(std::string_view context_info)
{
    std::vector<Transport> transports;
    std::istringstream lines{std::string{context_info}};
    for (std::string line; std::getline(lines, line);) {
        const std::string last_word = line.substr(line.find_last_of(' ') + 1);
        const std::size_t slash = last_word.find('/');
        if (line.find(" resource ") != std::string::npos && slash != std::string::npos) {
            transports.push_back({last_word.substr(0, slash), last_word.substr(slash + 1)});
        }
    }
    return transports;
}

bool offers_native_atomics(std::span<const Transport> transports, std::size_t job_size) noexcept
{
    constexpr std::size_t max_rc_endpoints = 256;
    return std::any_of(transports.begin(), transports.end(), [&](const Transport &one) {
        return one.name == "dc_mlx5" || (one.name == "rc_mlx5" && job_size <= max_rc_endpoints);
    });
}

std::optional<Reason> Context::check_version()
{
    const UcxVersion version = loaded_ucx_version();
    if (version >= UcxVersion{1, 13, 0}) {
        return std::nullopt;
    }
    Dl_info library{};
    const bool is_known = dladdr(reinterpret_cast<void *>(ucp_get_version_string), &library) != 0;
    return Reason{Cause::ucx_too_old, "loading UCX",
                  text(is_known ? library.dli_fname : "the library", " is version ", version[0], ".",
                       version[1], ".", version[2], ", and nbx needs 1.13")};
}

Result<Context> Context::create(const std::string &transports, bool uses_rendezvous, const JobSize &job)
{
    const auto config = read_config(transports);
    if (!config) {
        return config.reason();
    }
    if (uses_rendezvous) {
        tune_rendezvous(config->get());
    }
    const auto segments = enlarge_tcp_segments(config->get());
    if (!segments) {
        return segments.reason();
    }
    for (const auto turn_off : {turn_off_tcp_keepalive, turn_off_tcp_puts}) {
        if (auto failure = turn_off(config->get())) {
            return *failure;
        }
    }
    const LogCapture log;
    const ucp_params_t parameters = context_parameters(job);
    ucp_context_h handle = nullptr;
    if (const ucs_status_t status = ucp_init(&parameters, config->get(), &handle); status != UCS_OK) {
        const Cause cause = status == UCS_ERR_NO_DEVICE ? Cause::no_transport : Cause::ucx_failed;
        return log.failure(cause, "initialising UCX", status);
    }
    Context context;
    context.handle_.reset(handle);
    const auto info = printed_by("listing UCX's transports",
                                 [handle](std::FILE *stream) { ucp_context_print_info(handle, stream); });
    if (!info) {
        return info.reason();
    }
    context.transports_ = parse_transports(*info);
    if (std::any_of(context.transports_.begin(), context.transports_.end(),
                    [](const Transport &one) { return one.name == "tcp"; })) {
        context.tcp_segments_ = *segments;
    }
    if (offers_native_atomics(context.transports_, job.ranks)) {
        const auto mode = value_in(config->get(), "ATOMIC_MODE");
        context.has_native_atomics_ = mode && *mode != "cpu";
    }
    return context;
}

Result<Registration> Context::register_memory(void *address, std::size_t size) const
{
    ucp_mem_map_params_t parameters{};
    parameters.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    parameters.address = address;
    parameters.length = size;
    return map(parameters);
}

Result<Registration> Context::allocate_memory(std::size_t size) const
{
    ucp_mem_map_params_t parameters{};
    parameters.field_mask = UCP_MEM_MAP_PARAM_FIELD_FLAGS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    parameters.flags = UCP_MEM_MAP_ALLOCATE;
    parameters.length = size;
    const std::set<int> earlier_segments = attached_sysv_segments();
    auto allocated = map(parameters);
    close_new_sysv_segments(earlier_segments);
    if (!allocated) {
        return allocated;
    }
    ucp_mem_attr_t attributes{};
    attributes.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS;
    if (const ucs_status_t status = ucp_mem_query(allocated->memory_.get(), &attributes); status != UCS_OK) {
        return failure_of("asking for the address of UCX's memory", status);
    }
    allocated->address_ = static_cast<std::byte *>(attributes.address);
    return allocated;
}

Result<Registration> Context::map(ucp_mem_map_params_t parameters) const
{
    const LogCapture log;
    ucp_mem_h memory = nullptr;
    if (const ucs_status_t status = ucp_mem_map(get(), &parameters, &memory); status != UCS_OK) {
        return log.failure(Cause::registration_failed, "registering " + name_size(parameters.length), status);
    }
    Registration registration;
    registration.memory_ = {memory, Registration::Unmap{get()}};

    registration.address_ = static_cast<std::byte *>(parameters.address);
    void *key = nullptr;
    std::size_t key_size = 0;
    if (const ucs_status_t status = ucp_rkey_pack(get(), memory, &key, &key_size); status != UCS_OK) {
        return log.failure(Cause::registration_failed, "packing a remote key", status);
    }
    const Handle<void *, ucp_rkey_buffer_release> owner{key};
    const Bytes packed{static_cast<const std::byte *>(key), key_size};
    registration.packed_key_.assign(packed.begin(), packed.end());
    return registration;
}

} // namespace nbx
