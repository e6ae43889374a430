// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/proto/flush.hpp"

#include <memory_resource>

namespace nbx::osc {
namespace {

OriginState::Mark start(OriginState &outgoing, Where where)
{
    return where == Where::locally ? outgoing.mark_local() : outgoing.start_flush();
}

Status finish(OriginState &outgoing, const OriginState::Mark &mark)
{
    Status status = outgoing.wait([&] { return outgoing.has_reached(mark); });
    if (status.ok() && outgoing.outbox.take_refusal()) {
        return failure(
            MPI_ERR_RMA_RANGE, "rank ", outgoing.peer.rank,
            " refused an earlier operation, since its memory was detached meanwhile or its device failed");
    }
    return status;
}

void unlist_idle(std::vector<OriginState *> &unflushed) noexcept
{
    std::erase_if(unflushed, [](OriginState *outgoing) {
        outgoing->is_listed_unflushed = !outgoing->is_idle();
        return !outgoing->is_listed_unflushed;
    });
}

} // namespace

Status complete_operations(OriginState &outgoing, Where where)
{
    if (outgoing.is_idle() && !outgoing.worker().failure()) {
        return {};
    }
    return finish(outgoing, start(outgoing, where));
}

Status complete_operations(ProtoContext &context, Where where)
{
    if (context.unflushed.empty()) {
        return context.poller.health();
    }
    // Our own list, since other threads change the window's while we wait.
    std::array<std::byte, 1024> stack; // NOLINT(*-member-init): an allocator's space
    std::pmr::monotonic_buffer_resource memory{stack.data(), stack.size()};
    std::pmr::vector<std::pair<OriginState *, OriginState::Mark>> marks{&memory};
    marks.reserve(context.unflushed.size());
    for (OriginState *outgoing : context.unflushed) {
        marks.emplace_back(outgoing, start(*outgoing, where));
        context.poller.watch(*outgoing);
    }
    Status outcome;
    for (const auto &[outgoing, mark] : marks) {
        if (Status status = finish(*outgoing, mark); !status.ok()) {
            outcome = std::move(status);
        }
    }
    unlist_idle(context.unflushed);
    context.flush_has_work.store(!context.unflushed.empty() || context.poller.worker().failure().has_value(),
                                 std::memory_order_release);
    return outcome;
}

Status complete_rma(OriginState &outgoing)
{
    return outgoing.rma.is_idle() ? Status{} : finish(outgoing, {outgoing.rma.start_flush(), 0});
}

} // namespace nbx::osc
