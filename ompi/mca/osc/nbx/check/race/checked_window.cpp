// SPDX-License-Identifier: BSD-3-Clause
// A checked window's memory and communication calls.
#include "ompi/mca/osc/nbx/check/race/checked_window.hpp"

#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/datatype/layout.hpp"
#include "ompi/mca/osc/nbx/datatype/reduce.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc::check {
namespace {

constexpr std::size_t max_blocks = 1 << 18;
constexpr std::size_t max_put_values = 4096;

// Rank 0's name for the window is the same for all.
Key key_for(const Window &window) noexcept
{
    const WindowEntry &first = window.entry(0);
    return key_of(first.process, first.worker, first.window.slot, first.window.generation);
}

Effect effect_of(const nbx_access_t &access) noexcept
{
    if (access.opcode == NBX_PUT || access.opcode == NBX_GET) {
        return access.opcode == NBX_PUT ? Effect::put : Effect::get;
    }
    return access.reduction.op == NBX_OP_NO_OP ? Effect::atomic_read : Effect::atomic_write;
}

std::uint8_t element_size_of(const nbx_access_t &access) noexcept
{
    const ElementTraits &traits = traits_of(access.reduction);
    return access.reduction.element == NBX_ELEMENT_OPAQUE || traits.is_pair ? 0 : traits.size;
}

// Whether nbx will refuse the call for its arguments alone.
bool is_malformed(const nbx_access_t &access) noexcept
{
    const std::uint64_t bytes = bytes_in(access.target);
    const bool reduces = access.opcode == NBX_ACCUMULATE || access.opcode == NBX_GET_ACCUMULATE;
    return bytes_in(access.source) > bytes || (fetches(access.opcode) && bytes > bytes_in(access.result)) ||
           (reduces && !is_defined(access.reduction));
}

WindowMemory::Use use_of(const void *base)
{
    return nbx_has_accelerator() && nbx_is_device_memory(base) ? WindowMemory::Use::shared
                                                               : WindowMemory::Use::own;
}

} // namespace

CheckedWindow::CheckedWindow(Recorder &recorder, Window &window)
    : recorder_{recorder}, window_{window}, key_{key_for(window)}, rank_{window.rank()},
      is_shared_{window.flavor() == MPI_WIN_FLAVOR_SHARED}
{
    Recording recording{recorder_};
    for (int rank = 0; rank < window.size(); ++rank) {
        spans_jobs_ = spans_jobs_ || !nbx_is_in_own_job(window.entry(rank).process);
        if (is_shared_) {
            add_shared_memory(recording, rank);
        }
    }
    if (spans_jobs_) {
        recording
            .stop_pairing(); // which also ends the search for stores: we would not know the other job's puts
    }
    const WindowEntry &own = window.entry(rank_);
    if (!window.is_dynamic() && !is_shared_) {
        recording.memory().add(key_, {own.base, own.base + own.size}, use_of(pointer_to(own.base)));
    }
}

Rank CheckedWindow::job_rank(int rank) const noexcept
{
    return nbx_rank_in_job(window_.entry(rank).process);
}

void CheckedWindow::add_shared_memory(Recording &recording, int rank)
{
    std::size_t size = 0;
    std::ptrdiff_t unit = 0;
    void *base = nullptr;
    recording.unlocked([&] { return nbx_window_shared_query(&window_, rank, &size, &unit, &base); });
    recording.memory().add(key_, {address_of(base), address_of(base) + size}, WindowMemory::Use::shared);
    if (nbx_is_in_own_job(window_.entry(rank).process)) {
        recording.journal().add({.kind = EventKind::shares, .peer = job_rank(rank), .key = key_});
    }
}

void CheckedWindow::share_memory_of(int rank)
{
    Recording recording{recorder_};
    if (!is_shared_ && !spans_jobs_ && window_.has_rank(rank) && rank != rank_) {
        add_shared_memory(recording, rank);
        recording.journal().add({.kind = EventKind::loadable, .peer = job_rank(rank)});
        recording.journal().settle();
    }
}

void CheckedWindow::attach(const void *base, std::size_t size)
{
    const Block block{address_of(base), address_of(base) + size};
    Recording recording{recorder_};
    recording.memory().add(key_, block, use_of(base));
    recording.journal().add({.kind = EventKind::attach, .key = key_}, block);
    recording.journal().settle();
}

void CheckedWindow::detach(const void *base)
{
    Recording recording{recorder_};
    recording.memory().remove(key_, address_of(base));
    recording.journal().add({.kind = EventKind::detach, .key = key_},
                            Block{address_of(base), address_of(base)});
}

void CheckedWindow::tell_name(Recording &recording)
{
    if (const char *name = nbx_window_name(window_.handle()); told_name_ != name) {
        told_name_ = name;
        recording.journal().add({.kind = EventKind::window, .key = key_}, *told_name_);
    }
}

bool CheckedWindow::has_epoch_to(int rank) const noexcept
{
    return is_in_fence_ || lock_on(rank) || (started_ && started_->contains(rank));
}

// By the target's addresses, so that two windows on one memory meet. Empty if the call will touch nothing.
Blocks CheckedWindow::blocks_at_target(const nbx_access_t &access, bool &is_exact) const
{
    const WindowEntry &entry = window_.entry(access.rank);
    const auto reach = reach_of(access.target);
    std::int64_t origin = 0;
    if (!reach || is_malformed(access) ||
        __builtin_mul_overflow(access.displacement, entry.disp_unit, &origin)) {
        return {};
    }
    const Address start = (window_.is_dynamic() ? 0 : entry.base) + origin;
    const Block hull{start + reach->lower, start + reach->upper};
    if (hull.end <= hull.start ||
        (!window_.is_dynamic() && (hull.start < entry.base || hull.end > entry.base + entry.size))) {
        return {};
    }
    Cursor cursor = cursor_over(access.target);
    cursor.shift(start);
    const std::uint64_t bytes = bytes_in(fetches(access.opcode) ? access.target : access.source);
    Blocks blocks = blocks_of(std::move(cursor), bytes, max_blocks);
    is_exact = size_of(blocks) == bytes;
    return is_exact ? blocks : Blocks{hull};
}

void CheckedWindow::announce(Recording &recording, const nbx_access_t &access, Pending &operation,
                             bool is_exact, Blocks blocks)
{
    const auto held = lock_on(access.rank);
    AccessEvent event{.window = key_,
                      .base = window_.is_dynamic() ? 0 : window_.entry(access.rank).base,
                      .place = recording.journal().number_of(operation.place),
                      .target = operation.target,
                      .call = static_cast<std::uint8_t>(operation.call),
                      .effect = effect_of(access),
                      .lock = held && held->is_taken ? held->lock : Lock::none,
                      .reduction = access.reduction,
                      .element_size = element_size_of(access),
                      .is_vague = !is_exact || !has_epoch_to(access.rank)};
    const bool has_values = event.effect == Effect::put && is_exact && operation.source &&
                            is_in_order(blocks) && operation.source->bytes().size() == size_of(blocks) &&
                            size_of(blocks) <= max_put_values;
    blocks = in_order(std::move(blocks));
    if (fetches(access.opcode)) {
        event.id = operation.id = recording.next_serial();
        operation.fetched = event.effect == Effect::get ? Block{} : hull_of(blocks);
        operation.grants = grants_of(access.rank);
    } else {
        event.id = unflushed_.try_emplace(access.rank, recording.next_serial()).first->second;
    }
    recording.journal().add({EventKind::access}, event, blocks,
                            has_values ? operation.source->bytes() : Blob{});
    if (event.effect == Effect::put || event.effect == Effect::atomic_write) {
        recording.journal().settle();
    }
}

// Such a window is not checked, and any call on it may pass on order.
template <typename Call>
int CheckedWindow::across_jobs(Call call)
{
    Recording recording{recorder_};
    recording.scan();
    recording.journal().release(key_of(Object::other_jobs));
    recording.journal().settle();
    const int error = recording.unlocked(call);
    recording.journal().acquire(key_of(Object::other_jobs));
    recording.journal().settle();
    return error;
}

int CheckedWindow::access(const nbx_access_call_t &call, nbx_operation_t &operation)
{
    const nbx_access_t &access = call.access;
    if (spans_jobs_) {
        return across_jobs([&] { return call.perform(&call); });
    }
    bool is_exact = false;
    Blocks blocks = window_.has_rank(access.rank) ? blocks_at_target(access, is_exact) : Blocks{};
    if (blocks.empty()) {
        return call.perform(&call);
    }
    Recording recording{recorder_};
    Pending pending{call.call, recording.place(), key_, job_rank(access.rank)};
    await_post(recording, access.rank);
    tell_name(recording);
    const bool has_epoch = has_epoch_to(access.rank);
    if (has_epoch) {
        recording.guard(pending, access, fetches(access.opcode) ? bytes_in(access.target) : 0);
    }
    announce(recording, access, pending, is_exact, std::move(blocks));
    nbx_access_call_t guarded = call;
    if (pending.result) {
        guarded.access.result = {pending.result->destination().data(), pending.result->destination().size(),
                                 nullptr};
    }
    const int error = recording.unlocked([&] { return call.perform(&guarded); });
    if (error != MPI_SUCCESS) {
        recording.journal().add({.kind = EventKind::done, .key = pending.id});
    } else if (pending.id != 0 || pending.source) {
        operation = {key_, access.rank, recording.add(access.rank, std::move(pending))};
    }
    // nbx either refuses a call with no epoch, or carries it out at once.
    if (!has_epoch) {
        const Scope scope = scope_of(access.rank);
        recording.begin_completion(scope);
        recording.end_completion(scope);
        complete_writes(recording, scope);
        recording.journal().settle();
    }
    return error;
}

void CheckedWindow::complete_request(Recorder &recorder, const nbx_operation_t &operation)
{
    const PendingKey key{operation.window, operation.target, operation.id};
    Recording recording{recorder};
    recording.begin_completion({key, key});
    if (recording.end_completion({key, key})) {
        recording.journal().settle();
    }
}

int CheckedWindow::synchronise(const nbx_sync_call_t &call)
{
    if (spans_jobs_) {
        const int error = across_jobs([&] { return call.perform(&call); });
        if (call.call == NBX_CALL_FREE && error == MPI_SUCCESS) {
            Recording{recorder_}.memory().remove(key_);
        }
        return error;
    }
    if ((call.call == NBX_CALL_FLUSH_LOCAL || call.call == NBX_CALL_FLUSH_LOCAL_ALL) &&
        is_locally_complete()) {
        return call.perform(&call); // NWChem makes millions of these
    }
    Recording recording{recorder_};
    return dispatch(recording, call);
}

} // namespace nbx::osc::check
