// What each passive-target sequence costs on the stand-in card, after first contact. Two ranks, with a pml
// that does not use UCX. NBX_TEST_COUNTS=1 prints the costs and asserts none, which suits osc/ucx too.
#include "card/controls.hpp"
#include "harness/fixture.hpp"
#include "harness/report.hpp"
#include "harness/sequences.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#define ON_CARD(name) (reinterpret_cast<decltype(name) *>(dlsym(RTLD_DEFAULT, #name)))

namespace nbx::test {
namespace {

using namespace std::chrono_literals;

constexpr int target = Sequences::target;
constexpr std::uint64_t any = UINT64_MAX;

struct Cost {
    std::uint64_t round_trips = 0;
    std::uint64_t handler_runs = 0; // in the target

    bool is_within(const Cost &limit) const
    {
        return round_trips <= limit.round_trips && handler_runs <= limit.handler_runs;
    }
};

std::ostream &operator<<(std::ostream &out, const Cost &cost)
{
    return out << cost.round_trips << " round trips, " << cost.handler_runs << " handler runs";
}

struct Limits {
    Cost in_mpi;
    Cost computing;
};

Limits limits_of(const Sequence &sequence)
{
    switch (sequence.kind) {
    case Sequence::Kind::transfer: return {{1, 0}, {1, 0}};
    case Sequence::Kind::many_blocks: return {{1, any}, {1, 0}};
    case Sequence::Kind::update: return {{1, any}, {3, 0}};
    case Sequence::Kind::atomic_read: return {{1, any}, {2, 0}};
    case Sequence::Kind::epoch: return {{2, 0}, {2, 0}};
    default: return {{3, 0}, {3, 0}}; // MPI_Win_lock_all first locks the caller's own memory
    }
}

Cost cost_of(const Sequence &sequence, pid_t process)
{
    sequence.before();
    ON_CARD(nbx_card_start_count)();
    const std::uint64_t runs = ON_CARD(nbx_card_handler_runs)(process);
    sequence.run();
    const Cost cost{ON_CARD(nbx_card_round_trips)(), ON_CARD(nbx_card_handler_runs)(process) - runs};
    sequence.after();
    return cost;
}

// nbx chooses by how the target has been answering, so a few sequences may exceed the limit after a change.
// Returns the highest cost in the first streak that keeps it, or else the last cost that did not.
Cost settled_cost(const std::function<Cost()> &measure, const Cost &limit, int tries)
{
    constexpr int streak = 20;
    Cost highest;
    auto pause = 100us;
    for (int length = 0; length < streak; --tries) {
        if (const Cost cost = measure(); cost.is_within(limit)) {
            highest = {std::max(highest.round_trips, cost.round_trips),
                       std::max(highest.handler_runs, cost.handler_runs)};
            ++length;
        } else if (tries > 0) {
            highest = {};
            length = 0;
            // On a crowded machine the target needs our core, and may be without one for a while.
            std::this_thread::sleep_for(pause);
            pause = std::min<std::chrono::microseconds>(pause + 20us, 10ms);
        } else {
            return cost;
        }
    }
    return highest;
}

enum class State : std::uint8_t { in_mpi, computing };

// Rank 0 takes the action. A computing target makes no MPI call until a signal says that the action is over.
void with_target(State state, pid_t process, const std::function<void()> &action)
{
    static volatile std::sig_atomic_t is_over = 0;
    is_over = state == State::in_mpi ? 1 : 0;
    (void)std::signal(SIGUSR1, [](int) { is_over = 1; });
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == target) {
        while (is_over == 0) {
            std::this_thread::sleep_for(1ms);
        }
    } else {
        action();
        if (state == State::computing) {
            kill(process, SIGUSR1);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

void check_cost(const Sequence &sequence, State state, Flavour flavour, pid_t process)
{
    const bool computes = state == State::computing;
    const Cost limit = computes ? limits_of(sequence).computing : limits_of(sequence).in_mpi;
    // A target that loses its core for less than 0.1 s has still answered promptly. One that computes is
    // woken after 20 ms, if it is needed.
    ON_CARD(nbx_card_slow_clock)(computes ? 100 : 1000);
    const bool only_prints = number_from_environment("NBX_TEST_COUNTS", 0) != 0;
    const Cost cost = settled_cost([&] { return cost_of(sequence, process); }, limit, computes ? 40 : 1000);
    ON_CARD(nbx_card_slow_clock)(1);
    const char *where = computes ? "computing" : "in MPI";
    if (only_prints) {
        std::cout << flavour << ", " << where << ": " << sequence.name << ": " << cost << std::endl;
    } else {
        EXPECT_TRUE(cost.is_within(limit)) << sequence.name << ", with the target " << where << ": " << cost;
        EXPECT_GT(cost.round_trips, 0U) << sequence.name << " was not counted";
    }
}

FLAVOUR_SUITE_FOR(RoundTrips, Flavour::allocate, Flavour::create, Flavour::dynamic);

// The target's state alternates, so nbx has to notice each change.
TEST_P(RoundTrips, KeepTheirLimits)
{
    ASSERT_NE(ON_CARD(nbx_card_start_count), nullptr) << "the stand-in card is not preloaded";
    const auto process = static_cast<pid_t>(gather_from_all(getpid(), MPI_COMM_WORLD)[target]);
    const Sequences sequences{flavour()};
    with_target(State::in_mpi, process, [&] { sequences.make_contact(); });
    for (const Sequence &sequence : sequences.all()) {
        for (const State state : {State::in_mpi, State::computing}) {
            with_target(state, process, [&] { check_cost(sequence, state, flavour(), process); });
        }
    }
}

} // namespace
} // namespace nbx::test
