// SPDX-License-Identifier: BSD-3-Clause
// Info keys, the wake-up timer, the choice of protocol and the engine.
#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/lock/striped_lock.hpp"
#include "ompi/mca/osc/nbx/progress/pollable.hpp"
#include "ompi/mca/osc/nbx/progress/wakeup_timer.hpp"
#include "ompi/mca/osc/nbx/window/hints.hpp"
#include "test/unit/window_pair.hpp"

#include <gtest/gtest.h>

#include <list>

namespace nbx::osc {
namespace {

ProtocolTable table_for(Reachability target, std::size_t max_am = 1000)
{
    nbx_parameters_t parameters{};
    parameters.max_am_shm = max_am;
    parameters.max_am_tcp = max_am;
    parameters.max_am_rdma = 10;
    parameters.min_cma = 100;
    parameters.min_split_copy = 5000;
    return {target, parameters};
}

TEST(ProtocolTable, ChangesAtTheThresholds)
{
    const auto changes_at = [](const Reachability &target, std::size_t bytes) {
        return std::pair{table_for(target).for_block(bytes - 1), table_for(target).for_block(bytes)};
    };
    EXPECT_EQ(changes_at({.allows_shortcuts = true, .is_mapped = true, .has_shm_queue = true}, 4 * 5000),
              std::pair(Protocol::shm, Protocol::cma));
    EXPECT_EQ(changes_at({.allows_shortcuts = true, .has_shm_queue = true}, 100),
              std::pair(Protocol::am, Protocol::cma));
    EXPECT_EQ(changes_at({.allows_shortcuts = true}, 1001), std::pair(Protocol::am, Protocol::rma));
    EXPECT_EQ(changes_at({.allows_shortcuts = true, .has_native_rma = true}, 11),
              std::pair(Protocol::am, Protocol::rma));
}

TEST(ProtocolTable, HasNoThresholdWhereThereIsNoChoice)
{
    constexpr std::size_t huge = std::size_t{1} << 40;
    EXPECT_EQ(table_for({.is_mapped = true, .has_shm_queue = true}).for_block(1), Protocol::rma);
    EXPECT_EQ(table_for({.allows_shortcuts = true, .is_self = true, .is_mapped = true, .has_shm_queue = true})
                  .for_block(huge),
              Protocol::shm);
    EXPECT_EQ(table_for({.allows_shortcuts = true}, SIZE_MAX).for_block(huge), Protocol::am);
}

TEST(ProtocolTable, PutsAllAtomicsOfAWindowInOneDomain)
{
    EXPECT_EQ(table_for({.allows_shortcuts = true, .is_mapped = true}).for_atomics, Protocol::shm);
    EXPECT_EQ(table_for({.allows_shortcuts = true}).for_atomics, Protocol::am);
    EXPECT_EQ(table_for({.allows_shortcuts = true, .is_mapped = true, .uses_ucx_atomics = true}).for_atomics,
              Protocol::amo);
}

// Returns how many it takes for the target to count as in MPI, or 0 if a thousand do not suffice.
int pongs_until_in_mpi(TargetActivity &activity, std::chrono::microseconds delay, bool is_from_program = true)
{
    for (int pongs = 1; pongs <= 1000; ++pongs) {
        EXPECT_TRUE(activity.start_ping({}));
        EXPECT_FALSE(activity.start_ping({}));
        activity.note_pong(Clock::time_point{delay}, is_from_program);
        if (!activity.is_computing()) {
            return pongs;
        }
    }
    return 0;
}

TEST(TargetActivity, TrustsOnlyPromptAnswersOfTheProgramAndEverMoreSlowly)
{
    using namespace std::chrono_literals;
    TargetActivity activity;
    EXPECT_EQ(pongs_until_in_mpi(activity, 150us), 0);
    EXPECT_EQ(pongs_until_in_mpi(activity, 5us, false), 0);
    for (const int needed : {4, 8, 16, 32, 64, 64}) {
        EXPECT_EQ(pongs_until_in_mpi(activity, 5us), needed);
        EXPECT_FALSE(activity.start_ping({}));
        activity.note_wakeup();
        activity.note_wakeup();
    }
}

TEST(StripedLock, HasTheStripesOfAllBytesInARangeAndNoOthers)
{
    constexpr std::uint64_t granule = StripedLock::granule;
    for (const std::uint64_t offset : {0UL, granule - 1, 15 * granule + 7, (1UL << 47) - 3}) {
        StripedLock::Stripes expected = 0;
        for (std::uint64_t bytes = 1; bytes <= 15 * granule; ++bytes) {
            expected |= 1U << (offset + bytes - 1) / granule % StripedLock::stripe_count;
            ASSERT_EQ(StripedLock::stripes_of(offset, bytes), expected) << bytes << " bytes at " << offset;
        }
        EXPECT_EQ(StripedLock::stripes_of(offset, 15 * granule + 1), UINT16_MAX);
    }
}

TEST(Poller, KeepsEmptyFlushesFromHidingAFailure)
{
    Blob memory(8);
    const test::WindowPair pair{MPI_WIN_FLAVOR_CREATE, memory};
    EXPECT_FALSE(pair.rank(0).context().flush_has_work);
    pair.engine().worker().fail("testing", UCS_ERR_IO_ERROR);
    pair.deliver_all();
    EXPECT_TRUE(pair.rank(0).context().flush_has_work);
}

TEST(Poller, VisitsWhatOnlyWaitsJustWhenItReadsTheClock)
{
    struct Waiting final : Pollable {
        Outcome poll(const Clock::time_point *now) override
        {
            ++(now != nullptr ? with_clock : without);
            return {false, Needs::clock};
        }
        int with_clock = 0;
        int without = 0;
    } waiting;
    Engine &engine = test::shared_engine();
    const std::lock_guard locked{engine.worker()};
    engine.watch(waiting);
    for (int poll = 0; poll < 320; ++poll) {
        engine.progress();
    }
    engine.unwatch(waiting);
    EXPECT_LE(waiting.without, 1);
    EXPECT_EQ(waiting.with_clock, 10);
}

TEST(AccumulateLock, LetsACpuAndTheCardTakeTurns)
{
    AccumulateLock lock{};
    constexpr std::uint64_t first = UINT32_MAX; // so that the turn wraps
    lock.releases = first;
    lock.tickets = first + 1;
    EXPECT_FALSE(lock.try_lock());
    EXPECT_TRUE(AccumulateLock::lets_ticket_run(lock.cpu_state, first));

    bool is_queued = false;
    EXPECT_FALSE(lock.poll_lock(is_queued));
    ++lock.tickets;
    EXPECT_TRUE(AccumulateLock::lets_ticket_run(lock.cpu_state, first));
    EXPECT_FALSE(AccumulateLock::lets_ticket_run(lock.cpu_state, first + 1));
    EXPECT_FALSE(lock.try_lock());

    ++lock.releases;
    EXPECT_TRUE(lock.poll_lock(is_queued));
    lock.unlock();
    const std::uint64_t unlocked = lock.cpu_state;
    EXPECT_TRUE(AccumulateLock::lets_ticket_run(unlocked, first + 1));
    ++lock.releases;
    EXPECT_TRUE(lock.try_lock());
    lock.unlock();
    EXPECT_NE(lock.cpu_state, unlocked);
}

bool has_atomic_lane_to_itself(const char *transports)
{
    const auto context = Context::create(transports);
    const auto heap = std::make_unique<SharedHeap>(*HeapFile::create());
    const auto worker = std::move(*Worker::create(*context, *heap, {}, false));
    Peer self{};
    self.worker_addresses = {worker->address()};
    self.queues = {worker->queue_address()};
    const std::lock_guard locked{*worker};
    return worker->channel(self, 0).has_atomic_lane();
}

TEST(Channel, KnowsWhetherUcxEmulatesItsAtomics)
{
    EXPECT_TRUE(has_atomic_lane_to_itself("self,sysv"));
    EXPECT_FALSE(has_atomic_lane_to_itself("tcp"));
}

TEST(Engine, APollVisitsABoundedNumberOfTargetsAndAllGetTheirTurn)
{
    std::array<std::byte, 8> memory{};
    std::list<test::WindowPair> pairs;
    for (int count = 0; count < 200; ++count) {
        Window &origin = pairs.emplace_back(MPI_WIN_FLAVOR_CREATE, memory).rank(0);
        ASSERT_TRUE(origin.contact(1).outgoing.make_room(0, 0));
    }
    unsigned sent = 0;
    for (int poll = 0; poll < 100; ++poll) {
        const unsigned now = pairs.front().engine().progress();
        EXPECT_LE(now, 32U);
        sent += now;
    }
    EXPECT_EQ(sent, pairs.size());
}

TEST(Hints, TakeValuesAsTypedAndIgnoreWrongOnes)
{
    Hints hints{MPI_WIN_FLAVOR_ALLOCATE, {}};
    hints.offer("no_locks", " True");
    hints.offer("accumulate_ordering", "WAW, rar,");
    hints.offer("accumulate_ops", "some");
    hints.offer("mpi_minimum_memory_alignment", "48");
    EXPECT_TRUE(hints.is_set(Hint::no_locks));
    EXPECT_STREQ(hints.value("accumulate_ordering"), "rar,waw");
    EXPECT_STREQ(hints.value("accumulate_ops"), "same_op_no_op");
    EXPECT_EQ(hints.alignment(), 16U);
    EXPECT_EQ(hints.value("alloc_shared_noncontig"), nullptr);
}

TEST(Hints, ThatShapedTheWindowStayOnceSealed)
{
    Hints hints{MPI_WIN_FLAVOR_CREATE, {}};
    hints.seal();
    hints.offer("acc_single_intrinsic", "true");
    hints.offer("same_size", "true");
    EXPECT_FALSE(hints.is_set(Hint::acc_single_intrinsic));
    EXPECT_TRUE(hints.is_set(Hint::same_size));
}

TEST(WakeupTimer, RingsEverMoreRarelyUntilTheTargetAnswers)
{
    WakeupTimer alarm;
    const auto due_after = [&](int first_delays, std::uint64_t heartbeat) {
        return alarm.is_due(Clock::time_point{} + first_delays * WakeupTimer::first_delay, heartbeat);
    };
    EXPECT_FALSE(due_after(0, 0));
    EXPECT_TRUE(due_after(1, 0));
    EXPECT_FALSE(due_after(2, 0));
    EXPECT_TRUE(due_after(3, 0));
    EXPECT_FALSE(due_after(100, 1));
    EXPECT_TRUE(due_after(101, 1));
}

TEST(WakeupTimer, AllowsForALongTransfer)
{
    WakeupTimer alarm;
    constexpr std::uint64_t mebibyte = 1 << 20;
    EXPECT_FALSE(alarm.is_due({}, 0, mebibyte));
    EXPECT_FALSE(alarm.is_due(Clock::time_point{} + 3 * WakeupTimer::first_delay, 0, mebibyte));
    EXPECT_TRUE(alarm.is_due(Clock::time_point{} + 4 * WakeupTimer::first_delay, 0, mebibyte));
}

} // namespace
} // namespace nbx::osc
