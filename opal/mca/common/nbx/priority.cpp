// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/priority.hpp"

#include <algorithm>

namespace nbx {
namespace {

constexpr int below_osc_rdma = 4;
constexpr int above_stock = 110;
constexpr int on_rdma = 120;

std::string name_of(const Transport &transport)
{
    return transport.name + "/" + transport.device;
}

} // namespace

Priority priority_of(std::span<const Transport> transports, const std::string &foreign_fabric)
{
    if (!foreign_fabric.empty()) {
        return {below_osc_rdma, "this host has " + foreign_fabric + ", which UCX does not drive"};
    }
    const auto rdma = std::find_if(transports.begin(), transports.end(),
                                   [](const Transport &transport) { return transport.uses_rdma_device(); });
    if (rdma != transports.end()) {
        return {on_rdma, "UCX drives the RDMA device " + name_of(*rdma)};
    }
    std::string basis = "UCX offers";
    for (const Transport &transport : transports) {
        basis += " " + name_of(transport);
    }
    return {above_stock, basis};
}

} // namespace nbx
