// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

namespace nbx::osc {
namespace {

// The one engine of a process that defers.
std::atomic<Engine *> deferring_engine{nullptr};

// The message goes out even if this fails. The worker has then failed, which every later call reports.
void complete_before_message() noexcept
{
    Engine &engine = *deferring_engine;
    guarded(static_cast<int>(nbx_own_name()), "MPI_Win_unlock", [&] {
        const std::lock_guard locked{engine.worker()};
        engine.enter("MPI_Win_unlock");
        return complete_deferred(engine);
    });
}

bool may_defer_on(Engine &engine, const Target &target) noexcept
{
    const DeferredUnlock &deferred = engine.deferred_unlock();
    return deferred.is_allowed.load(std::memory_order_relaxed) && deferred.completers == 0 &&
           (!deferred.is_pending() || deferred.target() == &target) && !target.info.is_loadable &&
           engine.member_count() == 1 && !engine.worker().failure();
}

// The unlock needs the open batch, or else one of its own. If all have been acked, it does not wait anyway.
bool has_batch_for_unlock(const Outbox &outbox) noexcept
{
    const std::uint64_t unacked = outbox.sent() - outbox.acked();
    return outbox.has_batch() || (unacked != 0 && unacked < Outbox::max_unacked);
}

// A batch has copies of its operands, while UCX's puts still read the program's buffers.
bool has_only_copied_writes(const OriginState &outgoing) noexcept
{
    return outgoing.outbox.last_fetch() == 0 && outgoing.rma.is_idle() && !outgoing.outbox.has_refusal();
}

} // namespace

std::optional<std::string> obstacle_to_deferring(const Runtime &runtime)
{
    if (!nbx_pml_is_nbx()) {
        return "it needs pml/nbx, which --mca pml nbx chooses";
    }
    if (const char *component = nbx_collectives_beside_pml()) {
        return text("coll/", component, " could communicate without pml/nbx; --mca coll ^", component,
                    " leaves it out");
    }

    if (!runtime.workers().front()->has_poll_timer()) {
        return "it needs the progress thread, which the parameter helper turns on";
    }
    return std::nullopt;
}

bool try_defer_unlock(Window &window, Target &target)
{
    Engine &engine = window.engine();
    Outbox &outbox = target.outgoing.outbox;
    if (!may_defer_on(engine, target) || !target.epoch.lock->is_enforced_by(WindowLock::Enforcer::target) ||
        !has_batch_for_unlock(outbox) || !has_only_copied_writes(target.outgoing)) {
        return false;
    }
    target.info.am.trace("defers the unlock");
    deferring_engine.store(&engine, std::memory_order_relaxed);
    engine.deferred_unlock().begin(target, complete_before_message);
    engine.lock_order().forget(target);
    target.epoch.lock->start_release();
    if (!outbox.has_batch()) {
        outbox.send();                 // no later epoch could share it
        engine.watch(target.outgoing); // to wake a target that computes
    }
    return true;
}

// It stays pending during the wait, in which another thread or a nonblocking collective may want to send.
Status complete_deferred(Engine &engine)
{
    DeferredUnlock &deferred = engine.deferred_unlock();
    if (!deferred.is_pending()) {
        return {};
    }
    const auto uncount = [](DeferredUnlock *same) { --same->completers; };
    const std::unique_ptr<DeferredUnlock, decltype(uncount)> counted{&deferred, uncount};
    ++deferred.completers;
    // A refusal is left for the next call that completes operations on that target.
    OriginState &outgoing = deferred.target()->outgoing;
    const OriginState::Mark mark = outgoing.start_flush();
    Status status = outgoing.wait([&] { return outgoing.has_reached(mark); });
    deferred.end();
    return status;
}

Status wait_for_completers(Window &window)
{
    const unsigned &completers = window.engine().deferred_unlock().completers;
    return completers == 0 ? Status{} : window.engine().wait({window, Awaited::arrival, window.rank()}, [&] {
        return completers == 0;
    });
}

} // namespace nbx::osc
