// SPDX-License-Identifier: BSD-3-Clause
// pml/nbx's core: strided buffers, protocol selection, matching, and records that are not what they should
// be.
#include "test/unit/loopback.hpp"
#include "test/unit/process.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace nbx::pml::test {
namespace {

Blob noise(std::mt19937 &random, std::size_t size)
{
    Blob bytes(size);
    std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::byte>(random()); });
    return bytes;
}

TEST(StridedBuffer, PacksAndUnpacksInPiecesOfAnySize)
{
    for (unsigned seed = 0; seed < 300; ++seed) {
        std::mt19937 random{seed};
        const std::size_t block = 1 + random() % 80;
        const std::size_t blocks = 1 + random() % 40;
        const auto stride = static_cast<std::ptrdiff_t>(block + random() % 9) * (seed % 2 == 0 ? 1 : -1);
        Blob from = noise(random, 8000);
        Blob to(from.size());
        Blob expected(from.size());
        for (std::size_t byte = 0; byte < block * blocks; ++byte) {
            const auto at = 4000 + static_cast<std::ptrdiff_t>(byte / block) * stride + byte % block;
            expected[at] = from[at];
        }
        const auto buffer_in = [&](Blob &memory) {
            return Buffer{
                reinterpret_cast<char *>(&memory[4000]), block * blocks, block, stride, nullptr, false};
        };
        for (std::size_t done = 0; done < block * blocks;) {
            Blob piece(std::min<std::size_t>(1 + random() % 200, block * blocks - done));
            ASSERT_EQ(pack(buffer_in(from), done, piece.data(), piece.size()), piece.size());
            unpack(buffer_in(to), done, piece);
            done += piece.size();
        }
        ASSERT_EQ(to, expected) << "seed " << seed;
    }
}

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

// MPI's rule, the slow way: one list of each, searched from the front.
struct MatchingModel {
    struct Entry {
        int source;
        int tag;
        std::size_t number;
    };

    static bool suits(const Entry &receive, const Entry &message)
    {
        return (receive.source == NBX_ANY || receive.source == message.source) &&
               (receive.tag == NBX_ANY ? message.tag >= 0 : receive.tag == message.tag);
    }

    void add(const Entry &entry, bool is_receive)
    {
        auto &others = is_receive ? messages : receives;
        const auto other = std::find_if(others.begin(), others.end(), [&](const Entry &one) {
            return is_receive ? suits(entry, one) : suits(one, entry);
        });
        if (other == others.end()) {
            (is_receive ? receives : messages).push_back(entry);
            return;
        }
        message_of[is_receive ? entry.number : other->number] = is_receive ? other->number : entry.number;
        others.erase(other);
    }

    std::vector<Entry> receives;
    std::vector<Entry> messages;
    std::map<std::size_t, std::size_t> message_of;
};

TEST(Matching, PairsAsOneListWould)
{
    constexpr std::array tags{0, 1, 2, -7};
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 random{seed};
        std::vector<Blob> memory(200);
        std::deque<Operation> operations;
        Loopback loopback;
        MatchingModel model;
        for (std::size_t number = 0; number < memory.size(); ++number) {
            const bool is_receive = random() % 2 == 0;
            const int source =
                is_receive && random() % 3 == 0 ? NBX_ANY : static_cast<int>(random() % Loopback::ranks);
            const int tag = is_receive && random() % 3 == 0 ? NBX_ANY : tags[random() % tags.size()];
            memory[number] = {static_cast<std::byte>(number)};
            Operation &operation =
                operations.emplace_back(operation_on(memory[number], is_receive ? source : 0, tag));
            operation.is_synchronous = random() % 2 == 0;
            is_receive ? loopback.engine().post(loopback.communicator(), operation)
                       : loopback.send(source, operation);
            loopback.settle();
            model.add({source, tag, number}, is_receive);
        }
        ASSERT_GT(model.message_of.size(), 50U);
        for (const auto &[receive, message] : model.message_of) {
            ASSERT_EQ(memory[receive].front(), static_cast<std::byte>(message)) << "seed " << seed;
            ASSERT_TRUE(operations[receive].is_finished && operations[message].is_finished)
                << "seed " << seed;
        }
        for (const auto &unmatched : model.messages) {
            const Operation &send = operations[unmatched.number];
            ASSERT_EQ(send.is_finished, !send.is_synchronous) << "seed " << seed;
        }
    }
}

// Each receive is for the message that is furthest away, with wildcards or without.
TEST(Matching, PassesOverEachItemOnceAtMost)
{
    constexpr int count = 3000;
    Blob nothing;
    for (const int source : {1, int{NBX_ANY}}) {
        for (const bool posts_first : {true, false}) {
            std::deque<Operation> operations;
            Loopback loopback;
            for (const bool is_receive : {posts_first, !posts_first}) {
                for (int step = 0; step < count; ++step) {
                    Operation &operation =
                        operations.emplace_back(is_receive ? operation_on(nothing, source, count - 1 - step)
                                                           : operation_on(nothing, 0, step));
                    is_receive ? loopback.engine().post(loopback.communicator(), operation)
                               : loopback.send(1, operation);
                }
                loopback.settle();
            }
            EXPECT_TRUE(std::ranges::all_of(operations, &Operation::is_finished));
            EXPECT_EQ(loopback.communicator().matcher.search_steps(), count - 1);
        }
    }
}

TEST(KeyedQueues, HoldWhatAMapOfListsWould)
{
    struct Item {
        std::uint64_t key = 0;
        bool is_queued = false;
        Item *previous = nullptr;
        Item *next = nullptr;
    };
    for (const unsigned keys : {3, 40, 5000}) {
        std::mt19937 random{keys};
        std::vector<Item> items(300);
        KeyedQueues<Item> queues;
        std::map<std::uint64_t, std::list<Item *>> model;
        for (int step = 0; step < 20'000; ++step) {
            Item &item = items[random() % items.size()];
            if (std::exchange(item.is_queued, !item.is_queued)) {
                queues.remove(item.key, item);
                model[item.key].remove(&item);
            } else {
                item.key = random() % keys;
                queues.push(item.key, item);
                model[item.key].push_back(&item);
            }
            const std::uint64_t key = items[random() % items.size()].key;
            ASSERT_EQ(queues.front(key), model[key].empty() ? nullptr : model[key].front())
                << "seed " << keys;
        }
    }
}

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
          record(wire::Kind::fragment, wire::SendId{0, 1, 0}, 8),
          record(wire::Kind::fin, wire::SendId{0, 1, 0}, 0),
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
