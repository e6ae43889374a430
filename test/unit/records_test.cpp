// SPDX-License-Identifier: BSD-3-Clause
// pml/nbx's records: early, in two parts, malformed or stale.
#include "test/unit/loopback.hpp"
#include "test/unit/process.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace nbx::pml::test {
namespace {

template <typename Body>
Blob record(wire::Kind kind, const Body &body, std::size_t data_size)
{
    Blob bytes(wire::padded(sizeof(wire::Prefix<Body>) + data_size), std::byte{0xff});
    store(bytes.data(), wire::prefix_for(kind, body, data_size));
    return bytes;
}

TEST(Records, ThatAreMalformedOrStaleMatchNothing)
{
    Blob memory(8);
    Operation receive = operation_on(memory, NBX_ANY, NBX_ANY);
    Loopback loopback;
    loopback.engine().post(loopback.communicator(), receive);

    const Blob good = record(wire::Kind::eager, wire::ShortEnvelope{1, 5, 0}, 8);
    for (std::size_t size = 0; size < good.size(); ++size) {
        loopback.engine().receive(Bytes{good}.first(size));
    }
    for (const Blob &bad :
         {record(wire::Kind::eager, wire::ShortEnvelope{Loopback::ranks, 5, 0}, 8),
          record(wire::Kind::eager, wire::ShortEnvelope{-1, 5, 0}, 8),
          record(wire::Kind::eager, wire::ShortEnvelope{1, 5, 9}, 8),
          record(wire::Kind::wide_eager, std::bit_cast<wire::WideEnvelope>(wire::Envelope{{9, 0}, 1, 5}), 8),
          record(wire::Kind::eager, std::uint32_t{}, 0),
          record(wire::Kind::rts, wire::Rts{{{}, 1, 5}, {0, 1, 0}, 9, 0, wire::Protocol::eager}, 8),
          record(
              wire::Kind::rts,
              wire::Rts{{{}, 1, 5}, {0, 1, 0}, wire::max_unanswered_size + 1, 0, wire::Protocol::unanswered},
              8),
          record(wire::Kind::fragment, wire::SendId{0, 1, 0}, 8),
          record(wire::Kind::fin, wire::Answer{{0, 1, 0}, 0}, 0),
          record(wire::Kind::tentative_cts, wire::TentativeCts{{0, 1, 0}, {}, 1}, 0),
          record(wire::Kind{99}, wire::SendId{0, 1, 0}, 8)}) {
        loopback.engine().receive(bad);
    }
    EXPECT_FALSE(receive.is_finished);
    EXPECT_EQ(memory, Blob(8));

    loopback.engine().receive(good);
    EXPECT_TRUE(receive.is_finished);
    EXPECT_EQ(memory, Blob(8, std::byte{0xff}));
}

// An RTS of `size` bytes from rank 1, and then fragments of these sizes.
wire::SendId rts_with_fragments(Loopback &loopback, std::size_t size,
                                std::initializer_list<std::size_t> fragments)
{
    const wire::SendId send_id{loopback.engine().worker().id().process, 9, 0};
    loopback.engine().receive(
        record(wire::Kind::rts, wire::Rts{{{}, 1, 5}, send_id, size, 0, wire::Protocol::fragments}, 0));
    for (const std::size_t fragment : fragments) {
        loopback.engine().receive(record(wire::Kind::fragment, send_id, fragment));
    }
    return send_id;
}

TEST(FragmentsAhead, WaitForTheReceiveAndAreContinued)
{
    Blob memory(100);
    Operation receive = operation_on(memory, 1, 5);
    Loopback loopback;
    const wire::SendId send_id = rts_with_fragments(loopback, 100, {30, 41});
    loopback.engine().post(loopback.communicator(), receive);
    EXPECT_EQ(std::count(memory.begin(), memory.end(), std::byte{0xff}), 71);
    EXPECT_FALSE(receive.is_finished);

    loopback.engine().receive(record(wire::Kind::fragment, send_id, 29));
    EXPECT_TRUE(receive.is_finished);
    EXPECT_EQ(memory, Blob(100, std::byte{0xff}));
}

TEST(FragmentsAhead, GoWithTheirCancelledRts)
{
    Blob memory(100);
    Operation receive = operation_on(memory, 1, 5);
    Loopback loopback;
    const wire::SendId send_id = rts_with_fragments(loopback, 100, {100});
    loopback.engine().receive(record(wire::Kind::cancel, wire::CancelRequest{send_id, {}}, 0));
    rts_with_fragments(loopback, 100, {});
    loopback.engine().post(loopback.communicator(), receive);
    EXPECT_FALSE(receive.is_finished);
    EXPECT_EQ(memory, Blob(100));
}

TEST(FragmentsAhead, AreNotKeptPastTheLimit)
{
    Blob memory(2 * wire::max_sent_ahead);
    Operation receive = operation_on(memory, 1, 5);
    Loopback loopback;
    rts_with_fragments(loopback, memory.size(), {wire::max_sent_ahead, 1});
    loopback.engine().post(loopback.communicator(), receive);
    EXPECT_EQ(std::count(memory.begin(), memory.end(), std::byte{0xff}), wire::max_sent_ahead);
}

// As another process's Channel::try_send_now would, with the size that the record claims.
void send_in_two_parts(Worker &worker, const WorkerId &sender, std::uint32_t sequence, const Blob &data,
                       std::size_t claimed)
{
    const struct {
        AmHeader am_header;
        wire::Prefix<wire::ShortEnvelope> prefix;
    } header{AmHeader::from(sender, sequence, client_id),
             wire::prefix_for(wire::Kind::eager, wire::ShortEnvelope{1, 5, 0}, claimed)};
    Runtime &runtime = *nbx::test::started_runtime();
    const auto endpoint = worker.channel(*runtime.find_peer(runtime.self().name), 0).endpoint();
    ASSERT_TRUE(endpoint);
    const ucp_request_param_t parameters{};
    ASSERT_EQ(ucp_am_send_nbx(*endpoint, UcpWorker::am_id, &header, sizeof header, data.data(), data.size(),
                              &parameters),
              nullptr);
}

TEST(Records, InTwoPartsMatchInTheOrderSent)
{
    std::mt19937 random{1};
    const std::array sent{noise(random, 8), noise(random, 13), noise(random, 0), noise(random, 3)};
    std::array memory{Blob(8), Blob(13), Blob(0), Blob(3)};
    std::deque<Operation> receives;
    Loopback loopback;
    for (Blob &buffer : memory) {
        loopback.engine().post(loopback.communicator(), receives.emplace_back(operation_on(buffer, 1, 5)));
    }
    for (const std::uint32_t sequence : {0, 2, 1, 3}) {
        send_in_two_parts(loopback.engine().worker(), {77}, sequence, sent.at(sequence),
                          sent.at(sequence).size());
    }
    loopback.settle();
    EXPECT_EQ(memory, sent);
    EXPECT_TRUE(std::all_of(receives.begin(), receives.end(), [](const Operation &receive) {
        return receive.is_finished && !receive.outcome.is_truncated;
    }));
}

// The engine then copies the data once, from UCX's buffer into the program's.
TEST(Records, InTwoPartsAreJoinedOnlyIfTheyOvertake)
{
    struct Spy final : Client {
        void receive(Bytes /*message*/) override { ++joined; }
        bool try_receive(Bytes /*head*/, Bytes /*tail*/) override { return ++in_place != 0; }
        unsigned progress() override { return 0; }

        int joined = 0;
        int in_place = 0;
    } spy;
    Loopback loopback;
    Worker &worker = loopback.engine().worker();
    worker.set_client(client_id, &spy);
    for (const std::uint32_t sequence : {0, 1, 3, 2}) {
        send_in_two_parts(worker, {79}, sequence, Blob(8), 8);
    }
    loopback.settle();
    EXPECT_EQ(spy.in_place, 2);
    EXPECT_EQ(spy.joined, 2);
}

TEST(Records, InTwoPartsThatClaimMoreThanCameMatchNothing)
{
    Blob memory(64);
    Operation receive = operation_on(memory, 1, 5);
    Loopback loopback;
    loopback.engine().post(loopback.communicator(), receive);
    send_in_two_parts(loopback.engine().worker(), {78}, 0, Blob(8), 64);
    loopback.settle();
    EXPECT_FALSE(receive.is_finished);

    send_in_two_parts(loopback.engine().worker(), {78}, 1, Blob(8), 8);
    loopback.settle();
    EXPECT_TRUE(receive.is_finished);
}

} // namespace
} // namespace nbx::pml::test
