// SPDX-License-Identifier: BSD-3-Clause
// The structures that threads and processes share.
#include "ompi/mca/osc/nbx/sync/control_block.hpp"
#include "opal/mca/common/nbx/mailbox.hpp"
#include "opal/mca/common/nbx/ownership.hpp"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

namespace nbx::osc {
namespace {

TEST(WindowLock, GrantsInOrderAndLetsReadersShare)
{
    WindowLock lock{};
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

TEST(WindowLock, AGuestOutOfPatiencePassesAWaitingWriterButNotOneThatHolds)
{
    WindowLock lock{};
    const auto impatient_guest = [&] {
        auto guest = lock.request(LockType::guest);
        EXPECT_FALSE(lock.try_acquire(guest));
        guest.waiting_since -= WindowLock::guests_patience;
        return guest;
    };
    auto holder = lock.request(LockType::exclusive);
    auto writer = lock.request(LockType::exclusive);
    ASSERT_TRUE(lock.try_acquire(holder));
    auto guest = impatient_guest();
    EXPECT_FALSE(lock.try_acquire(guest) || lock.try_acquire(writer));
    lock.release(holder);
    EXPECT_FALSE(lock.try_acquire(writer));
    auto second_guest = impatient_guest();
    EXPECT_TRUE(lock.try_acquire(guest) && lock.try_acquire(second_guest));
    lock.release(guest);
    EXPECT_FALSE(lock.try_acquire(writer));
    lock.release(second_guest);
    EXPECT_TRUE(lock.try_acquire(writer));
}

// A guest that has been waiting for so many times the first patience.
WindowLock::Ticket guest_after(WindowLock &lock, int patiences)
{
    auto guest = lock.request(LockType::guest);
    guest.waiting_since = std::chrono::steady_clock::now() - patiences * WindowLock::guests_patience;
    return guest;
}

TEST(WindowLock, GuestsThatRelieveEachOtherDoNotStarveAWriter)
{
    constexpr int epoch_in_patiences = 20;
    WindowLock lock{};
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

TEST(WindowLock, AGuestThatStaysDoesNotSlowThoseThatComeAndGo)
{
    WindowLock lock{};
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

TEST(WindowLock, NeverLetsAWriterInBesideAnyoneElse)
{
    constexpr int writer_weight = 1000;
    WindowLock lock{};
    std::atomic<int> inside{0};
    std::atomic<int> clashes{0};
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (const LockType type :
         {LockType::exclusive, LockType::exclusive, LockType::shared, LockType::guest}) {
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

TEST(Mailbox, RefusesMailWhenFull)
{
    const auto mailbox = std::make_unique<Mailbox>();
    std::uint32_t hint = 0;
    for (std::uint32_t i = 0; i < Mailbox::slot_count; ++i) {
        ASSERT_TRUE(mailbox->try_post(Service::one_sided, bytes_of(i), {}, hint));
    }
    EXPECT_FALSE(mailbox->try_post(Service::one_sided, {}, {}, hint));
    mailbox->pop();
    EXPECT_TRUE(mailbox->try_post(Service::one_sided, {}, {}, hint));
}

TEST(Mailbox, KeepsEachSendersOrder)
{
    constexpr int each = 20'000;
    const auto mailbox = std::make_unique<Mailbox>();
    std::vector<std::jthread> senders;
    senders.reserve(3);
    for (const int sender : {0, 1, 2}) {
        senders.emplace_back([&mailbox, sender] {
            std::uint32_t hint = 0;
            for (int number = 0; number < each; ++number) {
                spin_until([&] {
                    return mailbox->try_post(Service::one_sided, bytes_of(sender), bytes_of(number), hint);
                });
            }
        });
    }
    std::array<int, 3> next{};
    int out_of_order = 0;
    for (int left = 3 * each; left != 0; --left, mailbox->pop()) {
        spin_until([&] { return mailbox->has_mail(); });
        const auto [sender, number] = load<std::array<int, 2>>(mailbox->front().data());
        out_of_order += number == next.at(sender)++ ? 0 : 1;
    }
    EXPECT_EQ(out_of_order, 0);
    EXPECT_TRUE(mailbox->is_empty());
}

TEST(Ownership, KeepsTheProgramAndTheHelperApart)
{
    constexpr long borrowings = 2000;
    Ownership ownership;
    volatile long shared = 0;
    std::atomic<bool> is_done{false};
    const std::jthread helper{[&] {
        for (long i = 0; i < borrowings; ++i) {
            spin_until([&] { return ownership.try_borrow(); });
            shared = shared + 1;
            ownership.give_back();
        }
        is_done = true;
    }};
    long turns = 0;
    for (; !is_done; ++turns, cpu_pause()) {
        const std::lock_guard owner{ownership};
        shared = shared + 1;
    }
    EXPECT_EQ(shared, turns + borrowings);
}

TEST(SplitCopy, SharesOutEveryByteOnce)
{
    for (const std::uint64_t bytes :
         {std::uint64_t{1}, std::uint64_t{40000}, SplitCopy::shortest / 2, SplitCopy::shortest - 1,
          SplitCopy::shortest, SplitCopy::shortest + 1, (std::uint64_t{5} << 30) + 3}) {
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
    const std::uint32_t earlier = split.begin(SplitCopy::shortest);
    split.begin(SplitCopy::shortest);
    EXPECT_FALSE(split.take(SplitCopy::End::back, earlier, SplitCopy::shortest));
}

} // namespace
} // namespace nbx::osc
