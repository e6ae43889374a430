// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/checks.hpp"

#include "ompi/tools/nbx-bench/rank/answer.hpp"
#include "ompi/tools/nbx-bench/rank/window.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include "harness/bytes.hpp"
#include "random/dice.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace nbx::bench {
namespace {

constexpr std::size_t window_words = 1024;

std::string compare(std::string_view what, long found, long wanted)
{
    return found == wanted ? "" : text(what, " is ", found, " instead of ", wanted);
}

// Gives each round a new, cleared window of the next flavour, and the next rank as its target. A round
// returns its own rank's complaint.
template <typename Round>
std::string on_new_windows(const Trial &trial, long &rounds, Round round)
{
    return trial.repeat([&] {
        std::string complaint;
        for (std::size_t flavour = 0; flavour < flavour_names.size(); ++flavour, ++rounds) {
            const Window window{trial.team, static_cast<Flavour>(flavour), window_words};
            window.refill(window_words, 0);
            const int target =
                static_cast<int>((rounds + rounds / 4 + trial.team.size - 1) % trial.team.size);
            if (const std::string found = round(window, target); complaint.empty() && !found.empty()) {
                complaint = text(found, ", in a window of kind ", flavour_names[flavour]);
            }
        }
        return complaint;
    });
}

int turns_of_each_rank(const Team &team) noexcept
{
    return std::max(2, 200 / team.size);
}

// Writers raise every word of a record by one, so that a reader who sees two values has seen half an epoch.
std::string contend_for_lock(const Team &team, const Window &window, int target)
{
    std::string complaint;
    std::vector<long> record(window_words);
    for (int turn = 0; turn < 2 * turns_of_each_rank(team); ++turn) {
        const bool writes = (turn + team.rank) % 2 == 0;
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window.get());
        MPI_Get(record.data(), window_words, MPI_LONG, target, window.at(target, 0), window_words, MPI_LONG,
                window.get());
        MPI_Win_flush(target, window.get());
        if (std::count(record.begin(), record.end(), record.front()) != window_words) {
            complaint = "the holder of a lock saw half of another's update";
        }
        std::fill(record.begin(), record.end(), record.front() + 1);
        for (std::size_t half = 0; writes && half < window_words; half += window_words / 2) {
            MPI_Put(&record[half], window_words / 2, MPI_LONG, target, window.at(target, half),
                    window_words / 2, MPI_LONG, window.get());
        }
        MPI_Win_unlock(target, window.get());
    }
    const long count = window.refill(1, 0);
    const long updates = team.rank == target ? long{team.size} * turns_of_each_rank(team) : 0;
    return complaint.empty() ? compare("the count of updates under a lock", count, updates) : complaint;
}

// Where the contended words lie in the target's memory.
constexpr std::size_t ticket_word = 0;
constexpr std::size_t swapped_word = 1;
constexpr std::size_t array_start = 2;
constexpr int array_words = 256;

// Tries once to raise the word by one, and returns whether that succeeded.
bool try_to_raise(const Window &window, int target, long &guess)
{
    const long raised = guess + 1;
    long found = 0;
    MPI_Compare_and_swap(&raised, &guess, &found, MPI_LONG, target, window.at(target, swapped_word),
                         window.get());
    MPI_Win_flush(target, window.get());
    return std::exchange(guess, found == guess ? raised : found) == found;
}

std::string contend_with_atomics(const Team &team, const Window &window, int target)
{
    const std::vector<long> ones(array_words, 1);
    long tickets = 0;
    long swaps = 0;
    long guess = 0;
    MPI_Win_lock_all(0, window.get());
    for (int turn = 0; turn < turns_of_each_rank(team); ++turn) {
        long ticket = 0;
        MPI_Fetch_and_op(ones.data(), &ticket, MPI_LONG, target, window.at(target, ticket_word), MPI_SUM,
                         window.get());
        MPI_Accumulate(ones.data(), array_words, MPI_LONG, target, window.at(target, array_start),
                       array_words, MPI_LONG, MPI_SUM, window.get());
        swaps += try_to_raise(window, target, guess) ? 1 : 0;
        tickets += ticket;
    }
    MPI_Win_unlock_all(window.get());

    const long turns = long{team.size} * turns_of_each_rank(team);
    const long total = turns + sum_over_ranks(swaps) + turns * array_words;
    const std::string complaint =
        compare("the sum of the fetched tickets", sum_over_ranks(tickets), turns * (turns - 1) / 2);
    const long sum = window.refill(window_words, 0);
    return complaint.empty() ? compare("the sum of the atomic updates", sum, team.rank == target ? total : 0)
                             : complaint;
}

// Stays out of MPI until the word has changed. MPI lets a component wait for the target's next call, so this
// gives up at last, and returns false.
bool compute_until_changed(long &word) noexcept
{
    constexpr double max_seconds = 0.5;
    for (const double end = seconds_now() + max_seconds; seconds_now() < end;) {
        if (std::atomic_ref{word}.load() != 0) {
            return true;
        }
    }
    return false;
}

// The target's right neighbour updates it, so that the pairs within a host and across hosts all get a turn.
std::string update_computing_target(const Team &team, const Window &window, int target, long &unserved)
{
    constexpr long value = 5;
    long fetched = value;
    if (team.rank == target) {
        unserved += compute_until_changed(window.memory()[1]) ? 0 : 1;
    } else if (team.left() == target) {
        std::this_thread::sleep_for(std::chrono::milliseconds{2}); // lets the target leave its last MPI call
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.get());
        MPI_Put(&value, 1, MPI_LONG, target, window.at(target, 0), 1, MPI_LONG, window.get());
        MPI_Win_flush(target, window.get());
        MPI_Get(&fetched, 1, MPI_LONG, target, window.at(target, 0), 1, MPI_LONG, window.get());
        MPI_Win_flush(target, window.get());
        MPI_Accumulate(&value, 1, MPI_LONG, target, window.at(target, 1), 1, MPI_LONG, MPI_SUM, window.get());
        MPI_Win_unlock(target, window.get());
    }
    const long sum = window.refill(2, 0);
    return fetched != value ? compare("a fetched word", fetched, value)
                            : compare("the sum of the updates", sum, team.rank == target ? 2 * value : 0);
}

// Every rank sends a burst of messages of random sizes to the rank at a random distance, under one tag.
std::string exchange_messages(const Team &team, test::Dice &dice, long &messages)
{
    const int distance = dice.between(1, team.size - 1);
    const int from = (team.rank + team.size - distance) % team.size;
    const std::uint64_t seed = dice.seed();
    std::vector<test::Bytes> sent(dice.between(1, 12));
    std::vector<test::Bytes> received(sent.size());
    std::vector<MPI_Request> requests(2 * sent.size());
    for (std::size_t i = 0; i < sent.size(); ++i) {
        const int size = dice.below(std::size_t{2} << dice.below(23));
        sent[i] = test::pattern(seed + i * team.size + team.rank, size);
        received[i].resize(size);
        const auto start_sending = dice.one_in(4) ? MPI_Issend : MPI_Isend;
        start_sending(sent[i].data(), size, MPI_BYTE, (team.rank + distance) % team.size, 0, MPI_COMM_WORLD,
                      &requests[2 * i]);
        MPI_Irecv(received[i].data(), size, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[2 * i + 1]);
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    messages += std::ssize(sent) * team.size;
    for (std::size_t i = 0; i < sent.size(); ++i) {
        const test::Bytes wanted = test::pattern(seed + i * team.size + from, sent[i].size());
        if (const std::string difference = test::difference(received[i], wanted); !difference.empty()) {
            return text(difference, ", in a message from rank ", from);
        }
    }
    return {};
}

template <typename Round>
std::string check_contention(const Trial &trial, std::string_view what, int per_turn, Round round)
{
    long rounds = 0;
    const std::string complaint = on_new_windows(
        trial, rounds, [&](const Window &window, int target) { return round(trial.team, window, target); });
    return complaint.empty()
               ? ok(text(rounds * trial.team.size * turns_of_each_rank(trial.team) * per_turn, " ", what))
               : wrong(complaint);
}

} // namespace

std::string check_locks(const Trial &trial)
{
    return check_contention(trial, "epochs", 2, contend_for_lock);
}

std::string check_atomics(const Trial &trial)
{
    return check_contention(trial, "operations", 3, contend_with_atomics);
}

std::string check_computing_target(const Trial &trial)
{
    long rounds = 0;
    long unserved = 0;
    const std::string complaint = on_new_windows(trial, rounds, [&](const Window &window, int target) {
        return update_computing_target(trial.team, window, target, unserved);
    });
    unserved = sum_over_ranks(unserved);
    return complaint.empty() ? ok(text(rounds, " epochs, of which ", unserved, " waited for the target"))
                             : wrong(complaint);
}

std::string check_messages(const Trial &trial)
{
    test::Dice dice{trial.seed};
    long messages = 0;
    const std::string complaint = trial.repeat([&] { return exchange_messages(trial.team, dice, messages); });
    return complaint.empty() ? ok(text(messages, " messages")) : wrong(complaint);
}

} // namespace nbx::bench
