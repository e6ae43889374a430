// SPDX-License-Identifier: BSD-3-Clause
// The general path of any communication call: it checks the call and issues it. A call that fails a check
// changes nothing.

#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/datatype/layout.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"
#include "ompi/mca/osc/nbx/window/dynamic.hpp"

using namespace nbx;
using namespace nbx::osc;

namespace {

using WorkerGuard = std::unique_lock<WorkerLock>;

// Whether the operation is loads and stores alone, which need no worker lock.
bool is_plainly_mapped(const Window &window, const Target &target, std::uint64_t bytes) noexcept
{
    return target.info.is_mapped() && window.maps_purely() &&
           (target.info.protocols.for_block(bytes) == Protocol::shm || !window.worker().biased());
}

struct Sizes {
    std::uint64_t source;
    std::uint64_t result;
    std::uint64_t target;
};

// As between a send and a receive, the receiving side may be the larger.
Status check_arguments(const nbx_access_t &call, const Sizes &sizes)
{
    if (sizes.source > sizes.target) {
        return failure(MPI_ERR_TYPE, "the origin's ", sizes.source, " bytes do not fit the target's ",
                       sizes.target);
    }
    if (wire::fetches(call.opcode) && sizes.target > sizes.result) {
        return failure(MPI_ERR_TYPE, "the target's ", sizes.target, " bytes do not fit the origin's ",
                       sizes.result);
    }
    if (call.opcode == NBX_COMPARE_AND_SWAP && call.reduction.element == NBX_ELEMENT_OPAQUE) {
        return failure(MPI_ERR_TYPE, "the datatype must be a predefined one without gaps");
    }
    if ((call.opcode != NBX_ACCUMULATE && call.opcode != NBX_GET_ACCUMULATE) || sizes.target == 0) {
        return {};
    }
    if (!is_defined(call.reduction)) {
        return failure(MPI_ERR_OP, call.reduction.op == NBX_OP_NONE
                                       ? "one-sided calls take only predefined operations"
                                       : "the operation is not defined for the target's datatype");
    }
    if (const std::size_t element = traits_of(call.reduction).size;
        sizes.source != sizes.target && sizes.source % element != 0) {
        return failure(MPI_ERR_TYPE, "the origin's ", sizes.source, " bytes are not whole elements of ",
                       element);
    }
    return {};
}

// Where the target's buffer starts, and the bytes that its data lies between.
struct TargetRange {
    Address origin;
    Span span;
};

std::optional<TargetRange> range_of(const nbx_access_t &call, const Target &target) noexcept
{
    const auto reach = reach_of(call.target);
    std::int64_t origin = 0;
    std::int64_t lowest = 0;
    if (!reach || __builtin_mul_overflow(call.displacement, target.info.disp_unit, &origin) ||
        __builtin_add_overflow(origin, reach->lower, &lowest)) {
        return std::nullopt;
    }
    const std::uint64_t size =
        static_cast<std::uint64_t>(reach->upper) - static_cast<std::uint64_t>(reach->lower);
    return TargetRange{static_cast<Address>(origin), {static_cast<Address>(lowest), size}};
}

Status out_of_range(const nbx_access_t &call, const WindowEntry &entry,
                    const std::optional<TargetRange> &range)
{
    const std::string where = text("displacement ", call.displacement, " (unit ", entry.disp_unit, ")");
    if (!range) {
        return failure(MPI_ERR_RMA_RANGE, where, " is beyond any address on rank ", call.rank,
                       ", whose window has ", entry.size, " bytes");
    }
    return failure(MPI_ERR_RMA_RANGE, where, " reaches ", range->span.size, " bytes from offset ",
                   static_cast<std::int64_t>(range->span.start), ", but the window has ", entry.size,
                   " bytes on rank ", call.rank);
}

Status issue_checked(Window &window, Target &target, Transfer &transfer, const Span &span, WorkerGuard &guard)
{
    if (is_plainly_mapped(window, target, transfer.bytes)) {
        // A long copy need not keep other threads from the worker.
        if (guard.owns_lock()) {
            guard.unlock();
        }
        trace_issue(target.info, Protocol::shm, transfer.opcode, transfer.bytes);
        if (try_issue_by_shm(target.info, target.info.mapped_base, window.counters(), transfer, span))
            [[likely]] {
            return {};
        }
    }
    if (!guard.owns_lock()) {
        guard.lock();
        window.engine().enter("an accumulate");
    }
    return issue(target.outgoing, transfer, span);
}

// Until its lock or post, a target may replace a region that we know. A batch is checked there, but a key
// must be the new region's.
bool needs_final_regions(const Window &window, const Target &target, const nbx_access_t &call,
                         std::uint64_t bytes) noexcept
{
    const bool is_move = call.opcode == NBX_PUT || call.opcode == NBX_GET;
    return window.is_dynamic() &&
           (!window.maps_purely() || window.has_network_atomics() ||
            (is_move && bytes >= std::min(target.info.protocols.min_rma, target.info.protocols.min_cma)));
}

Status check_range_and_issue(Window &window, Target &target, const nbx_access_t &call, const Sizes &sizes,
                             WorkerGuard &guard)
{
    const auto range = range_of(call, target);
    if (!range || (!window.is_dynamic() && !target.info.extent.contains(range->span))) {
        return out_of_range(call, window.entry(call.rank), range);
    }
    Transfer transfer{call.opcode,
                      call.reduction,
                      call.opcode == NBX_GET ? sizes.target : sizes.source,
                      cursor_over(call.target),
                      cursor_over(call.source),
                      cursor_over(call.result),
                      call.compare,
                      call.completion};
    transfer.target.shift(range->origin);
    Status status;
    if (window.is_dynamic() && !target.outgoing.region_in_use.contains(range->span)) {
        status = check_attached(window, target, range->span, transfer.target, sizes.target);
    }
    if (status.ok() && transfer.bytes != 0) {
        status = issue_checked(window, target, transfer, range->span, guard);
    }
    // What the operand does not reach is only read. With MPI_NO_OP that is everything.
    if (status.ok() && call.opcode == NBX_GET_ACCUMULATE && sizes.source != sizes.target) {
        transfer.reduction.op = NBX_OP_NO_OP;
        transfer.bytes = sizes.target - sizes.source;
        status = issue_checked(window, target, transfer, range->span, guard);
    }
    return status;
}

Status check_epoch_and_issue(Window &window, const nbx_access_t &call, WorkerGuard &guard)
{
    const Sizes sizes{bytes_in(call.source), bytes_in(call.result), bytes_in(call.target)};
    if (Status status = check_arguments(call, sizes); !status.ok()) {
        return status;
    }
    Target *target = window.epochs().open_target(call.rank);
    if (target == nullptr || window.is_dynamic() || !is_plainly_mapped(window, *target, sizes.target)) {
        guard.lock();
        window.engine().enter(call.call);
        if (Status status = first_failure(
                window.engine().health(),
                complete_deferred_unless_for(window, target != nullptr ? call.rank : MPI_PROC_NULL));
            !status.ok()) {
            return status;
        }
    }
    if (target == nullptr) {
        target = &window.contact(call.rank);
        if (Status status =
                tolerates_stray_access(window, *target) ? Status{} : open_epoch_to(window, *target);
            !status.ok()) {
            return status;
        }
    }
    if (needs_final_regions(window, *target, call, sizes.target)) {
        if (Status status = target->outgoing.wait_for_grant(); !status.ok()) {
            return status;
        }
    }
    return sizes.target == 0 ? Status{} : check_range_and_issue(window, *target, call, sizes, guard);
}

Status issue_and_complete(Window &window, const nbx_access_t &call)
{
    WorkerGuard guard{window.worker(), std::defer_lock};
    Status status = check_epoch_and_issue(window, call, guard);
    // The call itself counts as one part of its request.
    if (call.completion != nullptr && status.ok() && --call.completion->unfinished_parts == 0) {
        if (guard.owns_lock()) {
            guard.unlock();
        }
        // Later accesses must not pass the loads of a get from mapped memory.
        std::atomic_thread_fence(std::memory_order_acquire);
        nbx_request_complete(call.completion);
        // A program may poll with such requests, and waiting for one that is complete makes no progress.
        if (wire::fetches(call.opcode)) {
            window.engine().tick();
        }
    }
    return status;
}

} // namespace

int nbx_access(nbx_window_t *handle, const nbx_access_t *call)
{
    Window &window = Window::from(handle);
    return guarded(window.rank(), call->call, [&] { return issue_and_complete(window, *call); });
}
