// SPDX-License-Identifier: BSD-3-Clause
// The structures that threads and processes share.
#include "ompi/mca/osc/nbx/memory/control_block.hpp"
#include "opal/mca/common/nbx/shm/queue.hpp"
#include "opal/mca/common/nbx/transport/worker_lock.hpp"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

namespace nbx::osc {
namespace {

// From this size on, the chunks of a split copy have their full length.
constexpr std::uint64_t two_chunks = std::uint64_t{256} << 10;

TEST(TicketLock, GrantsInOrderAndLetsReadersShare)
{
    TicketLock lock{};
    auto first_reader = lock.request(LockType::shared);
    auto second_reader = lock.request(LockType::shared);
    auto writer = lock.request(LockType::exclusive);
    auto late_reader = lock.request(LockType::shared);
    EXPECT_TRUE(lock.try_acquire(first_reader) && lock.try_acquire(second_reader));
    EXPECT_TRUE(second_reader.is_before(writer) && writer.is_before(late_reader));
    lock.release(second_reader);
    EXPECT_FALSE(lock.try_acquire(writer) || lock.try_acquire(late_reader));
    lock.release(first_reader);
    EXPECT_TRUE(lock.try_acquire(writer));
    EXPECT_FALSE(lock.try_acquire(late_reader));
    lock.release(writer);
    EXPECT_TRUE(lock.try_acquire(late_reader));
}

TEST(TicketLock, AGuestOutOfPatiencePassesAWaitingWriterButNotOneThatHolds)
{
    TicketLock lock{};
    const auto impatient_guest = [&] {
        auto lock_all = lock.request(LockType::lock_all);
        EXPECT_FALSE(lock.try_acquire(lock_all));
        lock_all.waiting_since -= TicketLock::bypass_delay;
        return lock_all;
    };
    auto holder = lock.request(LockType::exclusive);
    auto writer = lock.request(LockType::exclusive);
    ASSERT_TRUE(lock.try_acquire(holder));
    auto lock_all = impatient_guest();
    EXPECT_FALSE(lock.try_acquire(lock_all) || lock.try_acquire(writer));
    lock.release(holder);
    EXPECT_FALSE(lock.try_acquire(writer));
    auto second_guest = impatient_guest();
    EXPECT_TRUE(lock.try_acquire(lock_all) && lock.try_acquire(second_guest));
    lock.release(lock_all);
    EXPECT_FALSE(lock.try_acquire(writer));
    lock.release(second_guest);
    EXPECT_TRUE(lock.try_acquire(writer));
}

// A guest that has been waiting for so many times the first patience.
TicketLock::Ticket guest_after(TicketLock &lock, int patiences)
{
    auto lock_all = lock.request(LockType::lock_all);
    lock_all.waiting_since = std::chrono::steady_clock::now() - patiences * TicketLock::bypass_delay;
    return lock_all;
}

TEST(TicketLock, GuestsThatRelieveEachOtherDoNotStarveAWriter)
{
    constexpr int epoch_in_patiences = 20;
    TicketLock lock{};
    auto inside = guest_after(lock, 0);
    ASSERT_TRUE(lock.try_acquire(inside));
    auto writer = lock.request(LockType::exclusive);
    for (int reliefs = 0; !lock.try_acquire(writer); ++reliefs) {
        ASSERT_LT(reliefs, 100 * epoch_in_patiences);
        auto relief = guest_after(lock, epoch_in_patiences);
        lock.try_acquire(relief);
        lock.release(std::exchange(inside, relief));
    }
    EXPECT_FALSE(inside.is_held);
    lock.release(writer);
    EXPECT_TRUE(lock.try_acquire(inside));
}

TEST(TicketLock, AGuestThatStaysDoesNotSlowThoseThatComeAndGo)
{
    TicketLock lock{};
    auto resident = guest_after(lock, 0);
    ASSERT_TRUE(lock.try_acquire(resident));
    auto writer = lock.request(LockType::exclusive);
    for (int visits = 0; visits < 100; ++visits) {
        ASSERT_FALSE(lock.try_acquire(writer));
        auto visitor = guest_after(lock, 1);
        ASSERT_TRUE(lock.try_acquire(visitor));
        lock.release(visitor);
    }
    lock.release(resident);
    EXPECT_TRUE(lock.try_acquire(writer));
}

TEST(TicketLock, NeverLetsAWriterInBesideAnyoneElse)
{
    constexpr int writer_weight = 1000;
    TicketLock lock{};
    std::atomic<int> inside{0};
    std::atomic<int> clashes{0};
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (const LockType type :
         {LockType::exclusive, LockType::exclusive, LockType::shared, LockType::lock_all}) {
        threads.emplace_back([&, type] {
            const int weight = type == LockType::exclusive ? writer_weight : 1;
            for (int round = 0; round < 20'000; ++round) {
                auto ticket = lock.request(type);
                ticket.waiting_since +=
                    std::chrono::nanoseconds{round % 2}; // half are out of patience at once
                spin_until([&] { return lock.try_acquire(ticket); });
                const int others = inside.fetch_add(weight);
                clashes += others != 0 && others + weight > writer_weight ? 1 : 0;
                inside -= weight;
                lock.release(ticket);
            }
        });
    }
    threads.clear();
    EXPECT_EQ(clashes, 0);
}

TEST(WorkerLock, KeepsTheProgramAndTheProgressThreadApart)
{
    constexpr long borrowings = 2000;
    WorkerLock ownership;
    volatile long shared = 0;
    std::atomic<bool> is_done{false};
    const std::jthread progress_thread{[&] {
        for (long i = 0; i < borrowings; ++i) {
            spin_until([&] { return ownership.try_lock_for_progress_thread(); });
            shared = shared + 1;
            ownership.unlock_for_progress_thread();
        }
        is_done = true;
    }};
    long turns = 0;
    for (; !is_done; ++turns, cpu_pause()) {
        const std::lock_guard locked{ownership};
        shared = shared + 1;
    }
    EXPECT_EQ(shared, turns + borrowings);
}

TEST(SplitCopy, SharesOutEveryByteOnce)
{
    for (const std::uint64_t bytes : {std::uint64_t{1}, std::uint64_t{40000}, two_chunks / 2, two_chunks - 1,
                                      two_chunks, two_chunks + 1, (std::uint64_t{5} << 30) + 3}) {
        SplitCopy split{};
        const std::uint32_t job = split.begin(bytes);
        std::uint64_t front = 0;
        std::uint64_t back = bytes;
        while (const auto ours = split.take(SplitCopy::End::front, job, bytes)) {
            ASSERT_EQ(ours->offset, std::exchange(front, front + ours->bytes));
            if (const auto theirs = split.take(SplitCopy::End::back, job, bytes)) {
                ASSERT_EQ(theirs->offset, back -= theirs->bytes);
                EXPECT_FALSE(split.has_ended(bytes));
                split.report(true);
            }
        }
        EXPECT_EQ(front, back);
        EXPECT_TRUE(split.has_ended(bytes));
    }
}

TEST(SplitCopy, GivesNothingToATargetThatIsLate)
{
    SplitCopy split{};
    const std::uint32_t earlier = split.begin(two_chunks);
    split.begin(two_chunks);
    EXPECT_FALSE(split.take(SplitCopy::End::back, earlier, two_chunks));
}

} // namespace
} // namespace nbx::osc
