// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/flush.hpp"

#include <memory_resource>

namespace nbx::osc {
namespace {

Target::Mark start(Target &target, Where where)
{
    return where == Where::locally ? target.mark_local() : target.start_flush();
}

Status finish(Window &window, Target &target, const Target::Mark &mark)
{
    Status status = window.wait_on(target, [&] { return target.has_reached(mark); });
    if (status.ok() && target.outbox.take_refusal()) {
        return failure(
            MPI_ERR_RMA_RANGE, "rank ", target.rank,
            " refused an earlier operation, since its memory was detached meanwhile or its device failed");
    }
    return status;
}

void unlist_idle(std::vector<Target *> &unflushed) noexcept
{
    std::erase_if(unflushed, [](Target *target) {
        target->is_listed_unflushed = !target->is_idle();
        return !target->is_listed_unflushed;
    });
}

} // namespace

Status complete_operations(Window &window, Target &target, Where where)
{
    if (target.is_idle() && !target.link.worker().failure()) {
        return {};
    }
    return finish(window, target, start(target, where));
}

Status complete_operations(Window &window, Where where)
{
    if (window.unflushed().empty()) {
        return window.engine().health();
    }
    // Our own list, since other threads change the window's while we wait.
    std::array<std::byte, 1024> stack; // NOLINT(*-member-init): an allocator's space
    std::pmr::monotonic_buffer_resource memory{stack.data(), stack.size()};
    std::pmr::vector<std::pair<Target *, Target::Mark>> marks{&memory};
    marks.reserve(window.unflushed().size());
    for (Target *target : window.unflushed()) {
        marks.emplace_back(target, start(*target, where));
        window.engine().watch(*target);
    }
    Status outcome;
    for (const auto &[target, mark] : marks) {
        if (Status status = finish(window, *target, mark); !status.ok()) {
            outcome = std::move(status);
        }
    }
    unlist_idle(window.unflushed());
    return outcome;
}

Status complete_rma(Window &window, Target &target)
{
    return target.rma.is_idle() ? Status{} : finish(window, target, {target.rma.start_flush(), 0});
}

} // namespace nbx::osc
