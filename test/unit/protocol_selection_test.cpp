// SPDX-License-Identifier: BSD-3-Clause
// How pml/nbx chooses the protocol of a message: by thresholds, and by trials.
#include "test/unit/loopback.hpp"

#include <gtest/gtest.h>

#include <random>

namespace nbx::pml::test {
namespace {

Buffer block_of(std::size_t size)
{
    return {nullptr, size, 0, 0, nullptr, false};
}

Buffer strided(std::size_t size)
{
    return {nullptr, size, 1, 2, nullptr, false};
}

using wire::Protocol;
constexpr std::array paths{Path::self, Path::shm_queue, Path::tcp, Path::ucx};

TEST(ProtocolSelection, ChangesRightAboveEachThreshold)
{
    const auto select = [](Path path, const Buffer &buffer, bool sender_polls = true) {
        return select_for_send({10, 20, 30, 0}, path, buffer, sender_polls);
    };
    for (const Path path : paths) {
        EXPECT_EQ(select(path, block_of(10)), Protocol::eager);
        EXPECT_EQ(select(path, strided(10)), Protocol::eager);
        EXPECT_EQ(select(path, strided(11)), Protocol::fragments);
        EXPECT_EQ(select(path, strided(31)), Protocol::fragments);
    }
    EXPECT_EQ(select(Path::self, block_of(11)), Protocol::cross_memory);
    EXPECT_EQ(select(Path::shm_queue, block_of(11), false), Protocol::cross_memory);
    EXPECT_EQ(select(Path::shm_queue, block_of(20)), Protocol::fragments);
    EXPECT_EQ(select(Path::shm_queue, block_of(21)), Protocol::cross_memory);
    EXPECT_EQ(select(Path::tcp, block_of(30), false), Protocol::fragments);
    EXPECT_EQ(select(Path::tcp, block_of(31)), Protocol::ucx);
    EXPECT_EQ(select(Path::ucx, block_of(11)), Protocol::ucx);
}

TEST(ProtocolSelection, SendsEagerlyAtLeastNothingAndAtMostOneRecord)
{
    const Thresholds none = clamped({0, 0, 0, 0});
    const Thresholds all = clamped({SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX});
    for (const Path path : paths) {
        EXPECT_EQ(select_for_send(none, path, block_of(0), true), Protocol::eager);
        EXPECT_NE(select_for_send(none, path, block_of(1), true), Protocol::eager);
        EXPECT_EQ(select_for_send(all, path, block_of(wire::max_record_data), true), Protocol::eager);
        EXPECT_NE(select_for_send(all, path, block_of(wire::max_record_data + 1), true), Protocol::eager);
    }
}

TEST(ProtocolSelection, LeavesOnlyPlainSendsOverTcpUnanswered)
{
    const auto send_of = [](const Buffer &buffer, bool is_synchronous = false) {
        Operation send{};
        send.buffer = buffer;
        send.is_synchronous = is_synchronous;
        return send;
    };
    constexpr std::size_t longest = wire::max_unanswered_size;
    constexpr Thresholds usual{wire::max_record_data, 0, SIZE_MAX, 0};
    const Operation plain = send_of(block_of(longest));
    for (const Path path : paths) {
        EXPECT_EQ(may_go_unanswered(usual, path, plain), path == Path::tcp);
    }
    EXPECT_FALSE(may_go_unanswered(usual, Path::tcp, send_of(block_of(longest + 1))));
    EXPECT_FALSE(may_go_unanswered(usual, Path::tcp, send_of(strided(longest))));
    EXPECT_FALSE(may_go_unanswered(usual, Path::tcp, send_of(block_of(longest), true)));
    EXPECT_FALSE(may_go_unanswered({wire::max_record_data - 1, 0, SIZE_MAX, 0}, Path::tcp, plain));
    EXPECT_FALSE(may_go_unanswered({wire::max_record_data, 0, longest - 1, 0}, Path::tcp, plain));
}

TEST(ProtocolSelection, FallsBackToFragmentsAtTheReceiver)
{
    Operation plain{};
    Operation scattered{};
    Operation truncated{};
    scattered.buffer = strided(8);
    truncated.outcome.is_truncated = true;
    constexpr Protocol copy = Protocol::cross_memory;
    EXPECT_EQ(select_for_receive(copy, Path::shm_queue, truncated, true), copy);
    EXPECT_EQ(select_for_receive(copy, Path::shm_queue, plain, false), Protocol::fragments);
    EXPECT_EQ(select_for_receive(copy, Path::shm_queue, scattered, true), Protocol::fragments);
    EXPECT_EQ(select_for_receive(copy, Path::self, scattered, false), copy);
    EXPECT_EQ(select_for_receive(Protocol::ucx, Path::ucx, plain, false), Protocol::ucx);
    EXPECT_EQ(select_for_receive(Protocol::ucx, Path::ucx, scattered, false), Protocol::fragments);
    EXPECT_EQ(select_for_receive(Protocol::ucx, Path::ucx, truncated, false), Protocol::fragments);
    EXPECT_EQ(select_for_receive(Protocol::fragments, Path::tcp, plain, true), Protocol::fragments);
    EXPECT_EQ(select_for_receive(Protocol{99}, Path::tcp, plain, true), Protocol::fragments);
}

// Takes turns in which each protocol needs so many nanoseconds. Returns how many used fragments.
int turns_with_fragments(ProtocolTrials &trials, std::size_t size, int turns, int copy, int fragments)
{
    int count = 0;
    while (turns-- > 0) {
        const auto [uses_fragments, is_timed] = trials.next_turn(size);
        count += uses_fragments ? 1 : 0;
        if (is_timed) {
            trials.note_time(size, uses_fragments,
                             std::chrono::nanoseconds{uses_fragments ? fragments : copy});
        }
    }
    return count;
}

TEST(ProtocolTrials, FollowTheFasterProtocolOfEachSize)
{
    constexpr std::size_t size = 128 << 10;
    ProtocolTrials trials;
    EXPECT_EQ(turns_with_fragments(trials, size, 32 + 3, 9000, 5000), 0);
    EXPECT_GE(turns_with_fragments(trials, size, 1000, 9000, 5000), 980);
    EXPECT_LE(turns_with_fragments(trials, size + 1, 1000, 9000, 30000), 20);

    turns_with_fragments(trials, size, 300, 9000, 30000);
    EXPECT_LE(turns_with_fragments(trials, size, 1000, 9000, 30000), 20);
    EXPECT_LE(turns_with_fragments(trials, size, 1000, 9000, 8500), 64) << "too small a gain";
}

TEST(ProtocolTrials, LetPromisingFragmentsWarmUp)
{
    ProtocolTrials trials;
    EXPECT_EQ(turns_with_fragments(trials, SIZE_MAX, 32 + 3 + 12, 9000, 11000), 12);
    EXPECT_EQ(turns_with_fragments(trials, SIZE_MAX, 17, 9000, 5000), 17);
}

TEST(ProtocolTrials, FallOnTheSameTurnsWhateverTheyHaveFound)
{
    ProtocolTrials one;
    ProtocolTrials other;
    turns_with_fragments(one, SIZE_MAX, 512, 9000, 5000);
    turns_with_fragments(other, SIZE_MAX, 512, 9000, 11000);
    for (ProtocolTrials *trials : {&one, &other}) {
        EXPECT_EQ(turns_with_fragments(*trials, SIZE_MAX, 3, 9000, 30000), 0);
        EXPECT_EQ(turns_with_fragments(*trials, SIZE_MAX, 3, 9000, 30000), 3);
    }
}

TEST(ProtocolTrials, GiveUpFragmentsUntilTheNextTrialIfTheSenderIsOftenAbsent)
{
    ProtocolTrials trials;
    turns_with_fragments(trials, SIZE_MAX, 300, 9000, 5000);
    for (int absences = 0; absences < 8; ++absences) {
        EXPECT_TRUE(trials.next_turn(SIZE_MAX).uses_fragments);
        trials.note_absent_sender(SIZE_MAX);
    }
    EXPECT_EQ(turns_with_fragments(trials, SIZE_MAX, 512 - 308, 9000, 5000), 0);
    EXPECT_EQ(turns_with_fragments(trials, SIZE_MAX, 100, 9000, 5000), 97);
}

TEST(CtsToken, GoesToTheFirstTakerAndNeverToALateOne)
{
    CtsToken token{};
    const std::uint64_t first = token.offer();
    EXPECT_TRUE(token.take(first));
    EXPECT_FALSE(token.take(first));
    const std::uint64_t second = token.offer();
    EXPECT_FALSE(token.take(first));
    EXPECT_TRUE(token.take(second));
}

TEST(ProtocolSelection, DecidesWhetherASendWaitsForItsReceive)
{
    std::mt19937 random{1};
    for (const std::size_t max_eager : {std::size_t{0}, std::size_t{100}, SIZE_MAX}) {
        for (const std::size_t size : {0, 1, 100, 101, 32 << 10, (32 << 10) + 1}) {
            Blob sent = noise(random, size);
            Blob received(size);
            Operation send = operation_on(sent, 0, 5);
            Operation receive = operation_on(received, 1, 5);
            Loopback loopback{{max_eager, 0, 0, 0}};
            loopback.send(1, send);
            loopback.settle();
            EXPECT_EQ(send.is_finished, size <= max_eager && size <= 32 << 10) << size << " of " << max_eager;
            loopback.engine().post(loopback.communicator(), receive);
            loopback.settle();
            EXPECT_TRUE(send.is_finished && receive.is_finished);
            EXPECT_EQ(received, sent);
        }
    }
}

} // namespace
} // namespace nbx::pml::test
