// SPDX-License-Identifier: BSD-3-Clause
// A long put or get between neighbours. One core cannot copy as fast as the memory allows, and a target that
// waits in MPI has a core to spare, so it is asked to help. Private memory is reached by cross-memory attach.
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/sync/admission.hpp"

#include <sys/uio.h>

namespace nbx::osc {
namespace {

// Our side and the other process's side of a copy.
struct Sides {
    Address ours;
    Address theirs;
    bool outwards;
    pid_t process; // 0 if their side is mapped here

    bool copy(const SplitCopy::Chunk &chunk) const noexcept
    {
        const iovec here{pointer_to(ours + chunk.offset), chunk.bytes};
        const iovec there{pointer_to(theirs + chunk.offset), chunk.bytes};
        if (process == 0) {
            std::memmove((outwards ? there : here).iov_base, (outwards ? here : there).iov_base, chunk.bytes);
            return true;
        }
        const auto move = outwards ? process_vm_writev : process_vm_readv;
        return move(process, &here, 1, &there, 1, 0) == static_cast<ssize_t>(chunk.bytes);
    }
};

pid_t process_of(const Target &target) noexcept
{
    return target.link.channel().peer().arena.pid;
}

// A target that is behind with its mail would come too late, and one without a core of its own would delay
// us.
bool is_worth_asking(const Target &target) noexcept
{
    return target.link.channel().is_keeping_up() && !nbx_ranks_outnumber_cores();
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
    const Sides sides{transfer.local().front().address,
                      target.is_mapped ? target.mapped_base + offset : target.rma.remote_address(offset),
                      puts, target.is_mapped ? 0 : process_of(target)};

    SplitCopy &split = window.home().control->own_copy;
    const std::uint32_t job = split.begin(transfer.bytes);
    if (transfer.bytes >= SplitCopy::shortest && is_worth_asking(target)) {
        const wire::CopyOrder order{sides.ours, offset, transfer.bytes, job, puts ? 1U : 0U};
        target.link.signal(wire::Kind::help_copy, {}, bytes_of(order));
    }
    carried = true;
    while (const auto chunk = split.take(SplitCopy::End::front, job, transfer.bytes)) {
        carried = carried && sides.copy(*chunk);
    }
    spin_until([&] { return split.has_ended(transfer.bytes); });

    // Doing it all again by another route does no harm.
    carried = carried && !split.target_failed();
    target.refuses_cross_memory = !carried;
    if (carried) {
        window.counters().add_mapped(transfer.bytes);
        transfer.target.skip(transfer.bytes);
        transfer.local().skip(transfer.bytes);
    }
    return {};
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
    const Sides sides{memory.base() + order.offset, order.origin_address, order.puts == 0,
                      process_of(origin)};
    SplitCopy &split = origin.control->own_copy;
    for (bool copied = true; copied;) {
        const auto chunk = split.take(SplitCopy::End::back, order.job, order.bytes);
        if (!chunk) {
            return;
        }
        copied = sides.copy(*chunk);
        split.report(copied);
    }
}

} // namespace nbx::osc
