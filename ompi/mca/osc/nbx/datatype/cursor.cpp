// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/datatype/cursor.hpp"

namespace nbx::osc {

Cursor::Cursor(Nodes nodes, Address base) : base_{base}
{
    loops_.resize(
        std::count_if(nodes.begin(), nodes.end(), [](const nbx_node_t &node) { return node.body != 0; }));
    nodes_ = std::make_shared<const Nodes>(std::move(nodes));
    load_next_run();
}

std::uint64_t Cursor::min_block() const noexcept
{
    std::uint64_t shortest = run_.length;
    if (nodes_ != nullptr) {
        for (const nbx_node_t &node : *nodes_) {
            shortest = node.body == 0 ? std::min(shortest, node.length) : shortest;
        }
    }
    return shortest;
}

void Cursor::load_next_run() noexcept
{
    for (;;) {
        if (depth_ != 0 && next_node_ == loops_[depth_ - 1].end) {
            end_round();
            continue;
        }
        if (next_node_ == nodes_->size()) {
            return;
        }
        const nbx_node_t &node = (*nodes_)[next_node_++];
        if (node.body == 0) {
            run_ = {base_ + static_cast<Address>(node.offset), node.stride, node.length, node.count};
            return;
        }
        loops_[depth_++] = {next_node_, next_node_ + node.body, 0};
    }
}

void Cursor::end_round() noexcept
{
    Loop &loop = loops_[depth_ - 1];
    const nbx_node_t &node = (*nodes_)[loop.first - 1];
    base_ += static_cast<Address>(node.stride);
    if (++loop.round < node.count) {
        next_node_ = loop.first;
        return;
    }
    base_ -= node.count * static_cast<Address>(node.stride);
    --depth_;
}

} // namespace nbx::osc
