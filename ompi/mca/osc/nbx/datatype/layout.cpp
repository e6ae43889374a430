// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/datatype/layout.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

namespace nbx::osc {
namespace {

Run joined_if_adjacent(const Run &run) noexcept
{
    return run.stride == static_cast<std::int64_t>(run.length) ? Run{run.address, 0, run.bytes(), 1} : run;
}

// One run for `count` copies of `run`, `extent` apart, if there is one.
std::optional<Run> repeated(const Run &run, std::uint64_t count, std::int64_t extent) noexcept
{
    if (count == 1) {
        return run;
    }
    if (run.count == 1) {
        return joined_if_adjacent({run.address, extent, run.length, count});
    }
    if (run.block(run.count) == run.address + static_cast<Address>(extent)) {
        return Run{run.address, run.stride, run.length, run.count * count};
    }
    return std::nullopt;
}

std::optional<Run> as_one_run(const nbx_osc_buffer_t &buffer, const nbx_shape_t &shape) noexcept
{
    nbx_node_t node{shape.true_lower, 0, shape.size, 1, 0};
    if (shape.max_nodes > 1 || (shape.max_nodes == 1 && nbx_type_nodes(buffer.type, &node) != 1)) {
        return std::nullopt;
    }
    const Run run{address_of(buffer.address) + static_cast<Address>(node.offset), node.stride, node.length,
                  node.count};
    return repeated(joined_if_adjacent(run), buffer.count, shape.extent);
}

} // namespace

std::uint64_t bytes_in(const nbx_osc_buffer_t &buffer) noexcept
{
    if (buffer.type == nullptr || buffer.count == 0) {
        return buffer.count;
    }
    std::uint64_t bytes = 0;
    return __builtin_mul_overflow(buffer.count, nbx_type_shape(buffer.type).size, &bytes) ? UINT64_MAX
                                                                                          : bytes;
}

std::optional<Reach> reach_of(const nbx_osc_buffer_t &buffer) noexcept
{
    if (buffer.type == nullptr || buffer.count == 0) {
        return Reach{0, static_cast<std::int64_t>(buffer.count)};
    }
    const nbx_shape_t shape = nbx_type_shape(buffer.type);
    std::int64_t last = 0;
    Reach reach;
    if (__builtin_mul_overflow(buffer.count - 1, shape.extent, &last) ||
        __builtin_add_overflow(shape.true_lower, std::min<std::int64_t>(last, 0), &reach.lower) ||
        __builtin_add_overflow(shape.true_upper, std::max<std::int64_t>(last, 0), &reach.upper)) {
        return std::nullopt;
    }
    return reach;
}

Cursor cursor_over(const nbx_osc_buffer_t &buffer)
{
    if (buffer.type == nullptr || buffer.count == 0) {
        return {buffer.address, buffer.count};
    }
    const nbx_shape_t shape = nbx_type_shape(buffer.type);
    if (shape.size == 0) {
        return {};
    }
    if (const auto run = as_one_run(buffer, shape)) {
        return Cursor{*run};
    }
    Cursor::Nodes nodes(1 + shape.max_nodes);
    const std::size_t body = nbx_type_nodes(buffer.type, &nodes[1]);
    nodes.resize(1 + body);
    nodes.front() = {0, shape.extent, 0, buffer.count, body};
    return {std::move(nodes), address_of(buffer.address)};
}

} // namespace nbx::osc
