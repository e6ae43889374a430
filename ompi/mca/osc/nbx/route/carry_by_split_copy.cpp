// SPDX-License-Identifier: BSD-3-Clause
// A long put or get between neighbours. One core cannot copy as fast as the memory allows, and a target that
// waits in MPI has a core to spare, so it is asked to help. Private memory is reached by cross-memory attach.
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/sync/admission.hpp"

namespace nbx::osc {
namespace {

pid_t process_of(const Target &target) noexcept
{
    return target.link.channel().peer().pid;
}

// A target that is behind with its mail would come too late, and one without a core of its own would delay
// us.
bool is_worth_asking(const Target &target) noexcept
{
    return target.link.channel().is_keeping_up() && !nbx_ranks_outnumber_cores();
}

bool lead_copy(Window &window, Target &target, const CopySides &sides, Address offset, std::uint64_t bytes)
{
    if (bytes < SplitCopy::shortest) {
        return sides.copy(0, bytes);
    }
    SplitCopy &split = window.home().control->own_copy;
    const std::uint32_t job = split.begin(bytes);
    if (is_worth_asking(target)) {
        const wire::CopyOrder order{sides.ours, offset, bytes, job, sides.outwards ? 1U : 0U};
        target.link.signal(wire::Kind::help_copy, {}, bytes_of(order));
    }
    return split.lead(job, bytes, sides);
}

} // namespace

bool suits_split_copy(const Window &window, const Target &target, const Transfer &transfer) noexcept
{
    return transfer.bytes >= target.shortest_split && !transfer.record().is_atomic() &&
           !target.refuses_cross_memory && transfer.local().is_one_block() &&
           transfer.target.is_one_block() && (!target.is_mapped || window.ownership().biased());
}

Status carry_by_split_copy(Window &window, Target &target, Transfer &transfer, bool &carried)
{
    if (Status status = wait_for_grant(window, target); !status.ok()) {
        return status;
    }
    const bool puts = transfer.verb == NBX_PUT;
    const Address offset = transfer.target.front().address;
    const CopySides sides{transfer.local().front().address,
                          target.is_mapped ? target.mapped_base + offset : target.rma.remote_address(offset),
                          puts, target.is_mapped ? 0 : process_of(target)};

    // Doing it all again by another route does no harm.
    carried = lead_copy(window, target, sides, offset, transfer.bytes);
    target.refuses_cross_memory = !carried;
    if (carried) {
        window.counters().add_mapped(transfer.bytes);
        transfer.target.skip(transfer.bytes);
        transfer.local().skip(transfer.bytes);
    }
    return {};
}

bool copy_across_memory(Window &window, Target &target, nbx_verb_t verb, Address buffer,
                        const Span &block) noexcept
{
    const CopySides sides{buffer, target.rma.remote_address(block.start), verb == NBX_PUT,
                          process_of(target)};
    if (target.refuses_cross_memory || !sides.copy(0, block.size)) {
        return false;
    }
    window.counters().add_mapped(block.size);
    return true;
}

void help_with_copy(Window &window, Target &origin, Bytes packed_order) noexcept
{
    if (packed_order.size() != sizeof(wire::CopyOrder) || origin.control == nullptr) {
        return;
    }
    const auto order = load<wire::CopyOrder>(packed_order.data());
    ExposedMemory &memory = window.home().memory;
    if (order.bytes == 0 || memory.has_device_memory() || !memory.covers({order.offset, 0, order.bytes, 1})) {
        return;
    }
    const CopySides sides{memory.base() + order.offset, order.origin_address, order.puts == 0,
                          process_of(origin)};
    origin.control->own_copy.help(order.job, order.bytes, sides);
}

} // namespace nbx::osc
