// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/engine.hpp"

#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "ompi/mca/osc/nbx/window/dynamic.hpp"
#include "ompi/mca/osc/nbx/window/stall_report.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"
#include <algorithm>
#include <mutex>

namespace nbx::osc {

namespace {

// Entries are only appended while other threads may read.
class EngineList {
public:
    std::span<Engine *const> all() const noexcept
    {
        return {engines_.data(), count_.load(std::memory_order_acquire)};
    }
    void add(Engine *engine) noexcept
    {
        const std::lock_guard lock{mutex_};
        assert(count_ < engines_.size());
        engines_[count_] = engine;
        ++count_;
    }
    void remove(Engine *engine) noexcept
    {
        const std::lock_guard lock{mutex_};
        count_ = std::remove(engines_.data(), engines_.data() + count_, engine) - engines_.data();
    }

private:
    std::mutex mutex_;
    std::array<Engine *, std::size_t{2} * max_workers>
        engines_{}; // of the runtime with UCX, and the one without
    std::atomic<std::size_t> count_{0};
};

constinit EngineList running_engines;

void hear_of_failure(const Window &window, const Target &sender)
{
    if (Worker &worker = window.worker(); !worker.failure()) {
        worker.fail({Cause::peer_failed,
                     text("communicating with rank ", sender.info.rank, " on ",
                          sender.info.am.channel().peer().host_name),
                     "it has failed, or has heard of a rank that has"});
    }
}

void dispatch_signal(Window &window, Target &sender, wire::Kind kind, const wire::Signal &signal, Bytes rest)
{
    switch (kind) {
    case wire::Kind::post: ++sender.epoch.posts.received; break;
    case wire::Kind::arrive:
        if (signal.first < ControlBlock::max_rounds) {
            window.exposed().control->arrivals[signal.first].store(static_cast<std::uint32_t>(signal.second),
                                                                   std::memory_order_release);
        }
        break;
    case wire::Kind::lookup: answer_lookup(window, sender, signal.first); break;
    case wire::Kind::region: learn_region(window, sender, {signal.first, signal.second}, rest); break;
    case wire::Kind::revoke:
        sender.outgoing.forget_region(signal.first);
        sender.info.am.signal(wire::Kind::revoked);
        break;
    case wire::Kind::revoked: ++sender.outgoing.revocations.received; break;
    case wire::Kind::who_locks: send_lockers(window, sender); break;
    case wire::Kind::lockers: learn_lockers(sender, rest); break;
    case wire::Kind::help_copy: help_with_copy(sender.info, window.exposed().memory, rest); break;
    case wire::Kind::ping:
        sender.info.am.signal(wire::Kind::pong, {window.worker().is_held_by_progress_thread() ? 0U : 1U, 0});
        break;
    case wire::Kind::pong:
        if (sender.outgoing.network != nullptr) {
            sender.outgoing.network->activity.note_pong(Clock::now(), signal.first != 0);
        }
        break;
    case wire::Kind::failed: hear_of_failure(window, sender); break;
    default: break;
    }
}

// Acts on a message for this window, and ignores one that makes no sense. It may run on the progress thread.
void dispatch(Window &window, const wire::Header &header, Bytes body)
{
    if (!window.has_rank(header.sender)) {
        return;
    }
    Target &sender = window.contact(header.sender);
    if (header.kind == wire::Kind::batch) {
        sender.inbox.receive(header.flags, body);
        if (sender.inbox.is_waiting()) {
            window.engine().watch(sender.inbox);
        }
    } else if (header.kind == wire::Kind::ack) {
        sender.outgoing.receive_ack(header, body);
    } else if (body.size() >= sizeof(wire::Signal)) {
        dispatch_signal(window, sender, header.kind, load<wire::Signal>(body.data()),
                        body.subspan(sizeof(wire::Signal)));
    }
}

} // namespace

Engine::Engine(Worker &worker, const nbx_parameters_t &parameters) noexcept : Poller{worker, parameters}
{
    if (nbx_thread_multiple()) {
        worker.expect_threads();
    }
    const std::lock_guard locked{worker};
    worker.set_client(client_id, this);
    running_engines.add(this);
}

Engine::~Engine()
{
    running_engines.remove(this);
}

std::span<Engine *const> Engine::running() noexcept
{
    return running_engines.all();
}

void Engine::stop() noexcept
{
    const std::lock_guard locked{worker()};
    worker().set_client(client_id, nullptr);
    running_engines.remove(this);
}

WindowId Engine::reserve_id()
{
    assert(worker().is_locked());
    if (free_slots_.empty()) {
        slots_.emplace_back();
        free_slots_.reserve(slots_.capacity()); // so that release_id cannot fail
        free_slots_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
    }
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    return {slot, slots_[slot].generation};
}

void Engine::open(WindowId id, Window &window)
{
    assert(worker().is_locked() && slots_[id.slot].generation == id.generation);
    slots_[id.slot].window = &window;
    forget_announcement(); // the new window's ranks have not heard of a failure
    for (const Blob &message : std::exchange(slots_[id.slot].early_messages, {})) {
        receive(message);
    }
}

void Engine::release_id(WindowId id) noexcept
{
    slots_[id.slot] = {nullptr, id.generation + 1, {}};
    free_slots_.push_back(id.slot);
}

std::vector<Window *> Engine::open_windows() const
{
    std::vector<Window *> windows;
    for (const Slot &slot : slots_) {
        if (slot.window != nullptr) {
            windows.push_back(slot.window);
        }
    }
    return windows;
}

void Engine::receive(Bytes message)
{
    if (message.size() < sizeof(wire::Header)) {
        return;
    }
    const auto header = load<wire::Header>(message.data());
    if (header.window.slot >= slots_.size() ||
        slots_[header.window.slot].generation != header.window.generation) {
        return;
    }
    Slot &slot = slots_[header.window.slot];
    if (slot.window != nullptr) [[likely]] {
        dispatch(*slot.window, header, message.subspan(sizeof header));
    } else {
        slot.early_messages.emplace_back(message.begin(), message.end());
    }
}

// Each rank that hears of the failure announces it in turn. So it reaches all ranks if each tells those at a
// distance of 1, 2, 4 and so on, besides those that it has been in contact with.
void Engine::announce_failure()
{
    for (Window *window : open_windows()) {
        window->context().flush_has_work = true;
        for (std::int64_t distance = 1; distance < window->size(); distance *= 2) {
            window->contact(window->rank_to_the_right(distance));
        }
        for (const auto &target : window->contacts()) {
            if (target->info.rank != window->rank()) {
                target->info.am.signal(wire::Kind::failed);
            }
        }
    }
}

} // namespace nbx::osc
