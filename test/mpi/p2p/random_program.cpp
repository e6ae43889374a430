// Random programs against the model of matching. NBX_TEST_SEED chooses the program, and is part of the test's
// name; NBX_TEST_MESSAGES sets its length, counted over all ranks.
#include "p2p/fixture.hpp"

#include "harness/counters.hpp"
#include "harness/report.hpp"
#include "p2p/random_plan.hpp"
#include "random/layouts.hpp"

#include <deque>

namespace nbx::test {
namespace {

using Comms = std::array<MPI_Comm, planned_communicators>;

// One rank's part in a plan. Its own dice choose the calls, the layouts and how they interleave.
class Player {
public:
    Player(const Comms &comms, std::uint64_t seed) : comms_{comms}, dice_{seed} {}

    void play(const Plan &plan)
    {
        const int me = rank_in(MPI_COMM_WORLD);
        auto messages = plan.messages;
        auto receives = plan.receives;
        std::erase_if(messages, [&](const PlannedMessage &message) { return message.source != me; });
        std::erase_if(receives, [&](const PlannedReceive &receive) { return receive.gets.target != me; });

        const int eagerness_to_send = dice_.between(1, 9);
        auto message = messages.begin();
        for (auto receive = receives.begin(); receive != receives.end() || message != messages.end();) {
            const bool all_sent = message == messages.end();
            if (!all_sent && (receive == receives.end() || dice_.below(10) < eagerness_to_send)) {
                start(*message++);
            } else {
                // To block before that could deadlock.
                start(*receive++, all_sent && dice_.one_in(2));
            }
        }
        finish_and_check();
    }

private:
    struct Arrival {
        PlannedMessage expected;
        Buffer buffer;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status{};
    };

    Layout layout_of(int words)
    {
        return words == 0 || dice_.one_in(2) ? Layout{words, MPI_UINT32_T}
                                             : random_layout(dice_, words, types_);
    }

    void start(const PlannedMessage &message)
    {
        const Mode mode = dice_.one_in(4) ? dice_.pick(unready_modes) : Mode::standard;
        const Style later = dice_.one_in(5) ? Style::persistent : Style::nonblocking;
        const Style style = mode == Mode::buffered ? dice_.pick(every_style) : later;
        Buffer &buffer = sent_.emplace_back(layout_of(message.words), message.seed);
        sends_.push_back(
            start_send(buffer, {message.target, message.tag, comms_.at(message.comm)}, mode, style));
        if (dice_.one_in(8) && is_complete(sends_.back())) {
            finish(sends_.back());
            buffer.reset();
        }
    }

    void start(const PlannedReceive &planned, bool blocks)
    {
        const int spare_words = dice_.one_in(3) ? dice_.between(1, 100) : 0;
        Arrival &arrival = arrivals_.emplace_back(
            Arrival{planned.gets, Buffer{layout_of(planned.gets.words + spare_words)}});
        Buffer &buffer = arrival.buffer;
        const Envelope from{planned.source, planned.tag, comms_.at(planned.gets.comm)};
        if (!blocks) {
            arrival.request =
                start_receive(buffer, from, dice_.one_in(5) ? Style::persistent : Style::nonblocking);
        } else if (dice_.one_in(3)) {
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Mprobe(from.rank, from.tag, from.comm, &message, MPI_STATUS_IGNORE);
            MPI_Imrecv(buffer.data(), buffer.count(), buffer.type(), &message, &arrival.request);
        } else {
            if (dice_.one_in(2)) {
                expect_describes(probe(from), planned.gets);
            }
            arrival.status = receive(buffer, from);
        }
    }

    void finish_and_check()
    {
        for (Arrival &arrival : arrivals_) {
            const PlannedMessage &expected = arrival.expected;
            expect_describes(arrival.request == MPI_REQUEST_NULL ? arrival.status : finish(arrival.request),
                             expected);
            EXPECT_EQ(arrival.buffer.difference_from(expected.seed, 4 * expected.words), "")
                << expected.words << " words from rank " << expected.source;
        }
        finish_all(sends_);
    }

    static void expect_describes(const MPI_Status &status, const PlannedMessage &message)
    {
        expect_status(status, message.source, message.tag, 4 * message.words);
    }

    Comms comms_;
    Dice dice_;
    Datatypes types_;
    std::deque<Buffer> sent_;
    std::vector<MPI_Request> sends_;
    std::deque<Arrival> arrivals_;
};

using RandomMessages = P2pTestWith<unsigned long long>;

INSTANTIATE_TEST_SUITE_P(, RandomMessages, testing::Values(number_from_environment("NBX_TEST_SEED", 1)),
                         [](const auto &seed) { return "seed_" + std::to_string(seed.param); });

TEST_P(RandomMessages, MatchTheModel)
{
    const AttachedBuffer room{32 * mib};
    const Comm twin = Comm::split(comm, 0, rank);
    Dice dice{GetParam()};
    const std::uint64_t wanted = number_from_environment("NBX_TEST_MESSAGES", 4000);
    const auto play_rounds = [&] {
        bool failed = false;
        for (std::uint64_t done = 0; done < wanted && !failed;) {
            SCOPED_TRACE("after " + std::to_string(done) + " messages");
            const Plan plan = random_plan(dice, ranks);
            Player{{comm, twin.get()}, dice.seed() + rank}.play(plan);
            done += plan.messages.size();
            // Also keeps the next round's messages from this round's wildcards.
            failed = HasFailure();
            MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_CXX_BOOL, MPI_LOR, comm);
        }
    };
    if (number_from_environment("NBX_TEST_THROTTLES", 0) == 0) {
        play_rounds();
        return;
    }
    auto throttled = counted_during(play_rounds, "pml_nbx_")["throttled_sends"];
    MPI_Allreduce(MPI_IN_PLACE, &throttled, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, comm);
    EXPECT_GT(throttled, 0U) << "no rank has reached pml_nbx_max_buffered";
}

} // namespace
} // namespace nbx::test
