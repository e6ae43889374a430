// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/window.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

#include <bit>
#include <map>

namespace nbx::osc {
SharedBytes try_map(const Peer &peer, const BlockAddress &block)
{
    auto mapping = peer.is_local() ? peer.memory->map(block) : SharedBytes{};
    return mapping ? std::move(*mapping) : nullptr;
}

Window::Window(const Setup &setup, Hints hints, OwnPart own, WindowTable table)
    : epochs_{table.size(), setup.engine.member_count()}, worker_{setup.engine.worker()}, setup_{setup},
      maps_purely_{!table.uses_ucx_atomics && !setup.has_accelerator},
      has_plain_locks_{maps_purely_ && !own.exposed.has_network_atomics},
      size_{static_cast<int>(table.size())}, table_{std::move(table)}, own_{std::move(own)},
      context_{setup.engine, setup.runtime, *this, own_.exposed.control->own_copy, setup.has_accelerator},
      targets_(table_.size()), hints_{std::move(hints)}
{
}

bool Window::is_lenient() const noexcept
{
    const int strict = engine().parameters().strict;
    return strict < 0 ? nbx_window_errors_are_fatal(handle()) : strict == 0;
}

bool Window::is_all_shared_memory() const noexcept
{
    return has_own_memory() && remote_rank_count() == 0;
}

bool Window::depends_on_ucx() const noexcept
{
    return !setup_.shortcuts || !maps_purely() || remote_rank_count() != 0;
}

void Window::open()
{
    worker_.count_ucx_user(depends_on_ucx() ? 1 : 0);
    if (depends_on_ucx()) {
        engine().tick_soon();
    }
    engine().open(setup_.id, *this);
    counters().add(Counter::windows);
}

void Window::close() noexcept
{
    worker_.count_ucx_user(depends_on_ucx() ? -1 : 0);
    engine().release_id(setup_.id);
    engine().lock_order().forget(*this);
    if (const Target *deferred = engine().deferred_unlock().target();
        deferred != nullptr && &deferred->window == this) {
        engine().deferred_unlock().end();
    }
    for (const auto &target : contacts_) {
        engine().unwatch(target->inbox);
        target->outgoing.abandon();
        target->info.am.channel().release();
    }
}

std::span<const int> Window::loadable_ranks() const noexcept
{
    if (flavor() == MPI_WIN_FLAVOR_SHARED || (flavor() == MPI_WIN_FLAVOR_ALLOCATE && setup_.shortcuts)) {
        return table_.local_ranks;
    }
    return {&setup_.rank, 1};
}

Target &Window::first_contact(int rank)
{
    contacts_.push_back(with_reserve([&] {
        const std::size_t room = std::bit_ceil(contacts_.size() + 1);
        contacts_.reserve(room);
        context_.unflushed.reserve(room);
        return make_target(rank);
    }));
    targets_[rank] = contacts_.back().get();
    targets_[rank]->info.am.channel().hold();
    return *contacts_.back();
}

std::unique_ptr<Target> Window::make_target(int rank)
{
    const WindowEntry &theirs = entry(rank);
    const Peer &peer = process_of(rank);
    Channel &channel = worker_.channel(peer, theirs.worker);
    PeerInfo info{{worker_, channel, theirs.window, setup_.rank},
                  rank,
                  {0, theirs.size},
                  theirs.disp_unit,
                  theirs.base};
    if (setup_.shortcuts) {
        map_control(info, peer);
    }
    map_memory(info, peer);
    info.has_network_atomics = has_network_atomics();
    const bool is_mapped = (info.is_loadable || info.memory_mapping != nullptr) && info.control != nullptr;
    info.protocols = {reachability_of(rank, peer, is_mapped, channel.uses_shm_queue()),
                      engine().parameters()};

    if (info.protocols.for_atomics == Protocol::shm && !has_network_atomics()) {
        info.stripes = &info.control->stripes;
    }
    auto target = std::make_unique<Target>(*this, context_, exposed(), std::move(info));
    const Bytes keys = table_.packed_keys(rank);
    target->outgoing.regions.learn(target->info.extent, keys.first(keys.size() - theirs.control_key_size));
    if (has_network_atomics()) {
        target->outgoing.network = std::make_unique<NetworkState>(
            target->outgoing, theirs.network_control, keys.last(theirs.control_key_size),
            setup_.remote_atomics == RemoteAtomics::network);
    }
    target->epoch.lock = make_lock(*target);
    pair_signal_words(*target);
    return target;
}

Reachability Window::reachability_of(int rank, const Peer &peer, bool is_mapped, bool has_shm_queue) const
{
    return {setup_.shortcuts && !entry(rank).may_be_device,
            rank == setup_.rank,
            is_mapped,
            has_shm_queue,
            runtime().self().native_rma && peer.native_rma,
            uses_ucx_atomics(),
            has_network_atomics() && !entry(rank).may_be_device};
}

void Window::map_control(PeerInfo &info, const Peer &peer)
{
    if (info.rank == rank()) {
        info.control = exposed().control;
    } else if (peer.is_local()) {
        info.control_mapping = try_map(peer, entry(info.rank).control);
        info.control = reinterpret_cast<ControlBlock *>(info.control_mapping.get());
    }
}

void Window::map_memory(PeerInfo &info, const Peer &peer)
{
    const WindowEntry &theirs = entry(info.rank);
    if (info.rank == rank()) {
        info.mapped_base = exposed().memory.base();
    } else if (flavor() == MPI_WIN_FLAVOR_SHARED) {
        info.mapped_base = address_of(own_.segment.get()) + theirs.memory.offset;
    } else if (theirs.memory && info.control != nullptr) {
        info.memory_mapping = try_map(peer, theirs.memory);
        info.mapped_base = address_of(info.memory_mapping.get());
    }
    info.is_loadable = info.rank == rank() || (has_own_memory() && info.mapped_base != 0);
}

std::unique_ptr<WindowLock> Window::make_lock(Target &target) const
{
    if (has_network_atomics()) {
        return std::make_unique<NetworkLock>(target.outgoing.network->words,
                                             offsetof(ControlBlock, network_lock));
    }
    ControlBlock *control = target.info.control;
    if (control == nullptr) {
        return std::make_unique<AmLock>(target.outgoing.outbox);
    }
    const std::vector<int> &local_ranks = table_.local_ranks;
    const std::size_t place =
        std::lower_bound(local_ranks.begin(), local_ranks.end(), rank()) - local_ranks.begin();
    const auto words = control->local_peer_words(entry(target.info.rank).local_ranks);
    return std::make_unique<ShmLock>(control->window_lock, words[place % words.size()].lock_note, rank());
}

// Two ranks are sure to agree on whose words are whose only if both have all ranks as local peers.
void Window::pair_signal_words(Target &target) const noexcept
{
    const std::size_t ranks = table_.size();
    if (table_.local_ranks.size() != ranks || entry(target.info.rank).local_ranks != ranks) {
        return;
    }
    target.epoch.its_words_here = &local_peer_words()[target.info.rank];
    if (ControlBlock *control = target.info.control) {
        target.epoch.our_words_there = &control->local_peer_words(ranks)[rank()];
        target.epoch.our_words_there->reads_posts.store(true, std::memory_order_relaxed);
    }
}

// This assumes that mapping works. Making contact to find out would map memory that may never be used.
std::string Window::describe_protocols() const
{
    std::map<std::string_view, std::vector<int>> ranks_by_protocols;
    for (int rank = 0; rank < size(); ++rank) {
        const auto peer = runtime().peers().glance(entry(rank).process);
        const bool is_local = peer->is_local();
        const bool is_mapped = rank == setup_.rank || (is_local && (has_own_memory() || entry(rank).memory));
        ranks_by_protocols[osc::describe_protocols(reachability_of(rank, *peer, is_mapped, is_local))]
            .push_back(rank);
    }
    std::string line;
    for (const auto &[protocols, ranks] : ranks_by_protocols) {
        line += text("to ", name_ranks(ranks), ": ", protocols, "; ");
    }
    return line + (uses_ucx_atomics() ? "atomics by UCX" : "atomics under the target's lock") +
           (has_network_atomics() ? "; locks by network atomics" : "");
}

} // namespace nbx::osc
