// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/transports.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

namespace nbx {
namespace {

Names expand_aliases(const Names &names)
{
    Names expanded;
    for (const std::string &name : names) {
        Names meant{name};
        if (name == "sm" || name == "shm") {
            meant = items_of("posix sysv xpmem knem cma");
        } else if (name == "mm") {
            meant = items_of("posix sysv xpmem");
        }
        expanded.insert(expanded.end(), meant.begin(), meant.end());
    }
    return expanded;
}

} // namespace

TransportList TransportList::parse(std::string_view typed)
{
    std::string plain = lower_case(typed);
    const Names words = items_of(plain);
    const bool negated = !words.empty() && words.front().starts_with('^');
    if (negated) {
        std::erase(plain, '^'); // people write it before each name
    }
    Names names = items_of(plain);
    if (names.empty() || (!negated && (holds(names, "all") || holds(names, "any")))) {
        return {};
    }
    return {negated, std::move(names)};
}

std::string TransportList::text() const
{
    if (negated && names.empty()) {
        return "all";
    }
    return std::string{negated ? "^" : ""}.append(join(names, ","));
}

bool TransportList::allows(std::string_view transport) const
{
    return holds(expand_aliases(names), transport) != negated;
}

void TransportList::forbid(const std::string &transport)
{
    if (negated) {
        names.push_back(transport);
        return;
    }
    Names rest = expand_aliases(names);
    std::erase(rest, transport);
    // UCX does not take an empty list.
    names = rest.empty() ? Names{"self"} : std::move(rest);
}

const Names &known_transport_names()
{
    static const Names names = items_of(
        "tcp self sm shm mm posix sysv cma knem xpmem ib rc ud dc rc_v rc_x ud_v ud_x dc_x rc_verbs ud_verbs "
        "rc_mlx5 ud_mlx5 dc_mlx5 gga gga_mlx5 rc_gda srd ugni ugni_smsg ugni_udt ugni_rdma cuda cuda_copy "
        "cuda_ipc "
        "gdr_copy rocm rocm_copy rocm_ipc rocm_gdr ze ze_copy ze_ipc gaudi gaudi_gdr");
    return names;
}

std::string name_transports(std::span<const Transport> transports)
{
    Names names;
    for (const Transport &transport : transports) {
        if (!holds(names, transport.name)) {
            names.push_back(transport.name);
        }
    }
    for (std::string &name : names) {
        Names devices;
        for (const Transport &transport : transports) {
            if (transport.name == name && !transport.device.starts_with("memory")) {
                devices.push_back(transport.device);
            }
        }
        if (!devices.empty()) {
            name.append(" (").append(join(devices, ", ")).append(")");
        }
    }
    return names.empty() ? "no transport" : join(names, ", ");
}

bool Transport::uses_rdma_device() const noexcept
{
    return has_native_rma() || name.starts_with("ud_") || name.starts_with("ugni_");
}

bool Transport::has_native_rma() const noexcept
{
    return name.starts_with("rc_") || name.starts_with("dc_") || name == "srd" || name == "ugni_rdma";
}

} // namespace nbx
