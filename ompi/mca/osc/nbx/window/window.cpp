// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/window.hpp"

#include "ompi/mca/osc/nbx/glue/window.h"

#include <bit>

namespace nbx::osc {
namespace {

// Where UCX only emulates RMA, a put costs it a message and a flush another. Up to these sizes our batch,
// which carries both, is faster.
constexpr std::size_t largest_batched_by_mailbox = std::size_t{64} << 10;
constexpr std::size_t largest_batched_by_network = std::size_t{64} << 10;
// From here on, a system call that copies once beats a neighbour's mailbox, which copies twice.
constexpr std::size_t shortest_cross_memory_copy = (std::size_t{2} << 10) + 1;

std::size_t largest_batched(const Channel &channel, const Introduction &self) noexcept
{
    if (channel.uses_mailbox()) {
        return largest_batched_by_mailbox;
    }
    return self.native_rma && channel.peer().native_rma ? 0 : largest_batched_by_network;
}

SharedBytes try_map(const Peer &peer, const BlockAddress &block)
{
    auto mapping = peer.memory->map(block);
    return mapping ? std::move(*mapping) : nullptr;
}

} // namespace

Window::Window(const Setup &setup, Hints hints, OwnPart own, Roster roster)
    : epochs_{roster.cards.size()}, ownership_{setup.engine.worker().ownership()}, setup_{setup},
      maps_purely_{!roster.uses_ucx_atomics && !setup.has_accelerator},
      size_{static_cast<int>(roster.cards.size())}, roster_{std::move(roster)}, own_{std::move(own)},
      targets_(roster_.cards.size()), hints_{std::move(hints)}
{
}

bool Window::is_lenient() const noexcept
{
    const int strict = engine().parameters().strict;
    return strict < 0 ? nbx_window_errors_are_fatal(handle()) : strict == 0;
}

bool Window::is_all_shared_memory() const noexcept
{
    return (flavor() == MPI_WIN_FLAVOR_ALLOCATE || flavor() == MPI_WIN_FLAVOR_SHARED) &&
           remote_rank_count() == 0;
}

bool Window::depends_on_ucx() const noexcept
{
    return !setup_.shortcuts || !maps_purely() || remote_rank_count() != 0;
}

void Window::open()
{
    engine().worker().count_ucx_user(depends_on_ucx() ? 1 : 0);
    engine().open(setup_.id, *this);
    counters().add(Counter::windows);
}

void Window::close() noexcept
{
    engine().worker().count_ucx_user(depends_on_ucx() ? -1 : 0);
    engine().release_id(setup_.id);
    engine().lazy_locks().forget(*this);
    for (const auto &target : targets_) {
        if (target != nullptr) {
            engine().unwatch(*target);
            target->abandon();
        }
    }
}

std::span<const int> Window::loadable_ranks() const noexcept
{
    if (flavor() == MPI_WIN_FLAVOR_SHARED || (flavor() == MPI_WIN_FLAVOR_ALLOCATE && setup_.shortcuts)) {
        return roster_.neighbours;
    }
    return {&setup_.rank, 1};
}

Target &Window::first_contact(int rank)
{
    targets_[rank] = with_reserve([&] {
        unflushed_.reserve(std::bit_ceil(contacts_ + 1));
        return make_target(rank);
    });
    ++contacts_;
    return *targets_[rank];
}

std::unique_ptr<Target> Window::make_target(int rank)
{
    const Card &theirs = card(rank);
    const Peer &peer = *runtime().find_peer(theirs.process);
    Worker &worker = engine().worker();
    Channel &channel = worker.channel(peer, theirs.worker);
    auto target = std::make_unique<Target>(*this, rank, Link{worker, channel, theirs.window, setup_.rank});
    target->regions.learn({0, theirs.size},
                          Bytes{roster_.packed_keys}.subspan(rank * roster_.key_stride, theirs.key_size));
    if (setup_.shortcuts) {
        map_control(*target, peer);
    }
    pair_signal_words(*target);
    map_memory(*target, peer);
    if (setup_.shortcuts && !theirs.may_be_device) {
        choose_shortcuts(*target);
    }
    return target;
}

// A mapping that fails costs only speed: the other routes remain.
void Window::map_control(Target &target, const Peer &peer)
{
    const Card &theirs = card(target.rank);
    if (target.rank == rank()) {
        target.control = home().control;
    } else if (peer.is_neighbour()) {
        target.control_mapping = try_map(peer, theirs.control);
        target.control = reinterpret_cast<ControlBlock *>(target.control_mapping.get());
    }
    if (target.control != nullptr) {
        const std::vector<int> &neighbours = roster_.neighbours;
        const std::size_t place =
            std::lower_bound(neighbours.begin(), neighbours.end(), rank()) - neighbours.begin();
        target.lock_note =
            &target.control->neighbour_words(theirs.neighbours)[place % theirs.neighbours].lock_note;
    }
}

// Only where both have all ranks for neighbours are they sure to agree on whose words are whose.
void Window::pair_signal_words(Target &target) const noexcept
{
    const std::size_t ranks = roster_.cards.size();
    if (roster_.neighbours.size() != ranks || card(target.rank).neighbours != ranks) {
        return;
    }
    target.its_words_here = &neighbour_words()[target.rank];
    if (target.control != nullptr) {
        target.our_words_there = &target.control->neighbour_words(ranks)[rank()];
        target.our_words_there->reads_posts.store(true, std::memory_order_relaxed);
    }
}

void Window::map_memory(Target &target, const Peer &peer)
{
    const Card &theirs = card(target.rank);
    if (target.rank == rank()) {
        target.mapped_base = home().memory.base();
    } else if (flavor() == MPI_WIN_FLAVOR_SHARED) {
        target.mapped_base = address_of(own_.segment.get()) + theirs.memory.offset;
    } else if (flavor() == MPI_WIN_FLAVOR_ALLOCATE && target.control != nullptr) {
        target.memory_mapping = try_map(peer, theirs.memory);
        target.mapped_base = address_of(target.memory_mapping.get());
    }
    target.is_loadable = target.rank == rank() || target.mapped_base != 0;
}

void Window::choose_shortcuts(Target &target) const
{
    const Channel &channel = target.link.channel();
    target.is_mapped = target.is_loadable && target.control != nullptr;
    target.largest_batched =
        target.is_mapped ? SplitCopy::shortest - 1 : largest_batched(channel, runtime().self());
    const bool is_near = target.is_mapped || channel.uses_mailbox();
    target.shortest_quick_rma = is_near ? SIZE_MAX : target.largest_batched + 1;
    if (target.rank != rank() && channel.uses_mailbox()) {
        target.shortest_split = target.is_mapped ? SplitCopy::shortest : shortest_cross_memory_copy;
    }
}

bool Window::start_batch(Target &target)
{
    engine().watch(target);
    note_unflushed(target);
    return target.outbox.start_batch();
}

} // namespace nbx::osc
