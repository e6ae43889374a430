// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/active_target.hpp"

#include "ompi/mca/osc/nbx/proto/flush.hpp"
#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"
#include "ompi/mca/osc/nbx/sync/barrier.hpp"

namespace nbx::osc {
namespace {

Status check_group(const Window &window, std::span<const int> ranks)
{
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        if (!window.has_rank(ranks[i])) {
            return failure(MPI_ERR_GROUP, "process ", i, " of the group is not in the window");
        }
    }
    return {};
}

Status still_exposed(const Epochs &epochs)
{
    return failure(MPI_ERR_RMA_SYNC, "the epoch that MPI_Win_post opened for ", epochs.exposed_to.value_or(0),
                   " origins is still open; call MPI_Win_wait first");
}

Status not_exposed()
{
    return failure(MPI_ERR_RMA_SYNC, "no exposure epoch is open; call MPI_Win_post first");
}

void count_up(std::atomic<std::uint64_t> &word) noexcept
{
    word.store(word.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

// If the epoch used only loads and stores, a store ends it too. Otherwise the complete is a flag on the last
// batch. We first wait for our RMA puts and for what we fetch, since the target may leave MPI once it has the
// flag.
Status send_complete(Window &window, Target &target)
{
    Status status =
        window.epochs().open_target(target.info.rank) != nullptr ? Status{} : open_epoch_to(window, target);
    if (target.info.is_mapped() && window.maps_purely() && target.epoch.our_words_there != nullptr) {
        count_up(target.epoch.our_words_there->completes);
        return status;
    }
    if (status.ok()) {
        status = complete_rma(target.outgoing);
    }
    if (status.ok() && target.outgoing.outbox.last_fetch() != 0) {
        status = complete_operations(target.outgoing, Where::locally);
    }
    target.outgoing.outbox.add_flags(wire::complete);
    target.outgoing.outbox.send();
    return status;
}

void expose_to(Window &window, Target &origin, bool check)
{
    window.epochs().awaited_origins.push_back(&origin);
    origin.inbox.expose();
    if (!check) {
        return;
    }
    if (origin.epoch.its_words_here != nullptr &&
        origin.epoch.its_words_here->reads_posts.load(std::memory_order_relaxed)) {
        count_up(origin.epoch.its_words_here->posts);
    } else {
        origin.info.am.signal(wire::Kind::post);
    }
    if (!origin.info.am.channel().drained() || origin.inbox.is_waiting()) {
        window.worker().poll(); // a post must not wait, but it can connect, and serve
    }
}

bool try_end_exposure(Window &window) noexcept
{
    std::vector<const Target *> &origins = window.epochs().awaited_origins;
    for (; !origins.empty(); origins.pop_back()) {
        if (origins.back()->owes_complete()) {
            return false;
        }
    }
    window.epochs().exposed_to.reset();
    return true;
}

} // namespace

Status fence(Window &window, bool starts_epoch)
{
    Epochs &epochs = window.epochs();
    // Inside another access epoch, a fence only completes operations and waits for the other ranks.
    const bool is_inside_other = epochs.access() != Access::fence && epochs.has_open_access();
    if ((is_inside_other || epochs.exposed_to) && !window.is_lenient()) {
        return is_inside_other ? access_is_open(epochs) : still_exposed(epochs);
    }
    // Even MPI_MODE_NOPRECEDE needs the barrier, since a put does not wait for its target's fence.
    const bool has_arrived = !is_inside_other && arrive_with_last_batch(window);
    Status completed = complete_operations(window.context(), Where::at_target);
    Status met = barrier(window, has_arrived);
    if (!is_inside_other) {
        epochs.end();
        epochs.begin(starts_epoch ? Access::fence : Access::none);
    }
    return first_failure(std::move(completed), std::move(met));
}

Status post(Window &window, std::span<const int> origins, bool check)
{
    Epochs &epochs = window.epochs();
    if (epochs.exposed_to) {
        return still_exposed(epochs);
    }
    if (epochs.access() == Access::fence && epochs.has_open_access() && !window.is_lenient()) {
        return access_is_open(epochs);
    }
    if (Status status = check_group(window, origins); !status.ok()) {
        return status;
    }
    epochs.exposed_to = origins.size();
    for (const int rank : origins) {
        expose_to(window, window.contact(rank), check);
    }
    return {};
}

Status start(Window &window, std::span<const int> targets, bool check)
{
    Epochs &epochs = window.epochs();
    Status status = check_no_open_access(window);
    if (status.ok()) {
        status = check_group(window, targets);
    }
    if (!status.ok()) {
        return status;
    }
    epochs.begin(Access::start);
    for (const int rank : targets) {
        Target &target = window.contact(rank);
        epochs.join(target);
        target.epoch.posts.expected += check ? 1 : 0;
        // The program may load and store there without calling us, so we wait for the post now. For the other
        // targets we wait on first use.
        if (status.ok() && target.info.is_loadable && rank != window.rank()) {
            status = open_epoch_to(window, target);
        }
    }
    return status;
}

Status complete(Window &window)
{
    Epochs &epochs = window.epochs();
    if (epochs.access() != Access::start) {
        return failure(MPI_ERR_RMA_SYNC, "no access epoch is open; call MPI_Win_start first");
    }
    for (Target *target : epochs.members()) {
        target->outgoing.rma.start_flush(); // all at once, before send_complete waits for each
    }
    Status outcome;
    for (Target *target : epochs.members()) {
        if (Status status = send_complete(window, *target); !status.ok()) {
            outcome = std::move(status);
        }
    }
    for (Target *target : epochs.members()) {
        if (outcome.ok()) {
            outcome = target->outgoing.wait_until_sent();
        }
    }
    epochs.end();
    return outcome;
}

Status wait(Window &window)
{
    if (!window.epochs().exposed_to) {
        return not_exposed();
    }
    return window.engine().wait({window, Awaited::completes, window.rank()},
                                [&] { return try_end_exposure(window); });
}

Status test(Window &window, bool &ended)
{
    if (!window.epochs().exposed_to) {
        return not_exposed();
    }
    ended = try_end_exposure(window);
    return {};
}

} // namespace nbx::osc
