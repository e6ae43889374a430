// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/access.hpp"

#include "ompi/mca/osc/nbx/data/layout.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/sync/admission.hpp"
#include "ompi/mca/osc/nbx/window/dynamic.hpp"

namespace nbx::osc {
namespace {

using Owner = std::unique_lock<Ownership>;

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
    if (wire::fetches(call.verb) && sizes.target > sizes.result) {
        return failure(MPI_ERR_TYPE, "the target's ", sizes.target, " bytes do not fit the origin's ",
                       sizes.result);
    }
    if (call.verb == NBX_COMPARE_AND_SWAP && call.reduction.element == NBX_ELEMENT_OPAQUE) {
        return failure(MPI_ERR_TYPE, "the datatype must be a predefined one without gaps");
    }
    if ((call.verb != NBX_ACCUMULATE && call.verb != NBX_GET_ACCUMULATE) || sizes.target == 0) {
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
struct Place {
    Address origin;
    Span span;
};

std::optional<Place> place_of(const nbx_access_t &call, const Target &target) noexcept
{
    const auto reach = reach_of(call.target);
    std::int64_t origin = 0;
    std::int64_t lowest = 0;
    if (!reach || __builtin_mul_overflow(call.displacement, target.disp_unit, &origin) ||
        __builtin_add_overflow(origin, reach->lower, &lowest)) {
        return std::nullopt;
    }
    const std::uint64_t size =
        static_cast<std::uint64_t>(reach->upper) - static_cast<std::uint64_t>(reach->lower);
    return Place{static_cast<Address>(origin), {static_cast<Address>(lowest), size}};
}

Status out_of_range(const nbx_access_t &call, const Card &card, const std::optional<Place> &place)
{
    const std::string where = text("displacement ", call.displacement, " (unit ", card.disp_unit, ")");
    if (!place) {
        return failure(MPI_ERR_RMA_RANGE, where, " is beyond any address on rank ", call.rank,
                       ", whose window has ", card.size, " bytes");
    }
    return failure(MPI_ERR_RMA_RANGE, where, " reaches ", place->span.size, " bytes from offset ",
                   static_cast<std::int64_t>(place->span.start), ", but the window has ", card.size,
                   " bytes on rank ", call.rank);
}

Status carry_checked(Window &window, Target &target, Transfer &transfer, const Span &span, Owner &owner)
{
    if (is_plainly_mapped(window, target, transfer.bytes)) {
        // A long copy need not keep other threads from the worker.
        if (owner.owns_lock()) {
            owner.unlock();
        }
        carry_mapped(window, target, transfer);
        return {};
    }
    if (!owner.owns_lock()) { // only the second half of a get-accumulate can be without
        owner.lock();
    }
    return window.has_accelerator() ? carry_from_anywhere(window, target, transfer, span)
                                    : carry(window, target, transfer, span);
}

// Until its lock or post, a target may replace a region that we know. A batch is checked there, but a key
// must be the new region's.
bool needs_final_regions(const Window &window, const Target &target, const nbx_access_t &call,
                         std::uint64_t bytes) noexcept
{
    const bool is_move = call.verb == NBX_PUT || call.verb == NBX_GET;
    return window.is_dynamic() && (!window.maps_purely() || (is_move && bytes > target.largest_batched));
}

Status check_range_and_carry(Window &window, Target &target, const nbx_access_t &call, const Sizes &sizes,
                             Owner &owner)
{
    const auto place = place_of(call, target);
    if (!place || (!window.is_dynamic() && !target.region_in_use.contains(place->span))) {
        return out_of_range(call, window.card(call.rank), place);
    }
    Transfer transfer{call.verb,
                      call.reduction,
                      call.verb == NBX_GET ? sizes.target : sizes.source,
                      cursor_over(call.target),
                      cursor_over(call.source),
                      cursor_over(call.result),
                      call.compare,
                      call.completion};
    transfer.target.shift(place->origin);
    Status status;
    if (window.is_dynamic() && !target.region_in_use.contains(place->span)) {
        status = check_attached(window, target, place->span, transfer.target, sizes.target);
    }
    if (status.ok() && transfer.bytes != 0) {
        status = carry_checked(window, target, transfer, place->span, owner);
    }
    // What the operand does not reach is only read. With MPI_NO_OP that is everything.
    if (status.ok() && call.verb == NBX_GET_ACCUMULATE && sizes.source != sizes.target) {
        transfer.reduction.op = NBX_OP_NO_OP;
        transfer.bytes = sizes.target - sizes.source;
        status = carry_checked(window, target, transfer, place->span, owner);
    }
    return status;
}

Status admit_and_carry(Window &window, const nbx_access_t &call, Owner &owner)
{
    const Sizes sizes{bytes_in(call.source), bytes_in(call.result), bytes_in(call.target)};
    if (Status status = check_arguments(call, sizes); !status.ok()) {
        return status;
    }
    Target *target = window.epochs().admitted(call.rank);
    if (target == nullptr || window.is_dynamic() || !is_plainly_mapped(window, *target, sizes.target)) {
        owner.lock();
        window.engine().enter(call.call);
        if (Status status = window.engine().health(); !status.ok()) {
            return status;
        }
    }
    if (target == nullptr) {
        target = &window.contact(call.rank);
        if (Status status = tolerates_stray_access(window, *target) ? Status{} : admit(window, *target);
            !status.ok()) {
            return status;
        }
    }
    if (needs_final_regions(window, *target, call, sizes.target)) {
        if (Status status = wait_for_grant(window, *target); !status.ok()) {
            return status;
        }
    }
    return sizes.target == 0 ? Status{} : check_range_and_carry(window, *target, call, sizes, owner);
}

} // namespace

Status access(Window &window, const nbx_access_t &call)
{
    Owner owner{window.ownership(), std::defer_lock};
    Status status = admit_and_carry(window, call, owner);
    // The call itself counts as one part of its request.
    if (call.completion != nullptr && status.ok() && --call.completion->unfinished_parts == 0) {
        if (owner.owns_lock()) {
            owner.unlock();
        }
        nbx_request_complete(call.completion);
        // A program may poll with such requests, and waiting for one that is complete makes no progress.
        if (wire::fetches(call.verb)) {
            window.engine().tick();
        }
    }
    return status;
}

} // namespace nbx::osc
