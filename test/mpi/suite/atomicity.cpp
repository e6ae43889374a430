// Accumulates are atomic between origins and ordered from one origin, in both atomicity domains.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

namespace nbx::test {
namespace {

class Atomicity : public testing::TestWithParam<std::tuple<Flavour, bool>> {
protected:
    static bool single_intrinsic() { return std::get<bool>(GetParam()); }

    static Window make_window(std::size_t bytes)
    {
        const Hints hints{{"acc_single_intrinsic", single_intrinsic() ? "true" : "false"}};
        return {std::get<Flavour>(GetParam()), bytes, {.hints = hints}};
    }
};

std::string variant_name(const testing::TestParamInfo<Atomicity::ParamType> &variant)
{
    return testing::PrintToString(std::get<Flavour>(variant.param)) +
           (std::get<bool>(variant.param) ? "_intrinsic" : "");
}

INSTANTIATE_TEST_SUITE_P(, Atomicity, testing::Combine(testing::ValuesIn(every_flavour), testing::Bool()),
                         variant_name);

TEST_P(Atomicity, EveryTicketIsDrawnExactlyOnce)
{
    constexpr int draws = 100;
    const Window window = make_window(sizeof(int));
    const int one = 1;
    Ints mine(draws);
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int &ticket : mine) {
            MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, window.at(0), MPI_SUM, window.get());
        }
    }
    EXPECT_TRUE(std::is_sorted(mine.begin(), mine.end()));
    Ints all(mine.size() * window.ranks());
    MPI_Allgather(mine.data(), draws, MPI_INT, all.data(), draws, MPI_INT, window.comm());
    std::sort(all.begin(), all.end());
    EXPECT_EQ(difference(all, counting_from(0, all.size())), "");
}

TEST_P(Atomicity, ArraysAndSingleElementsShareACounter)
{
    constexpr int rounds = 40;
    constexpr int count = 512;
    const Window window = make_window(count * sizeof(int));
    const Ints ones(count, 1);
    {
        const Epoch epoch{window, Sync::unchecked_lock_all};
        for (int round = 0; round < rounds; ++round) {
            const int length = single_intrinsic() ? 1 : count; // the hint promises single elements
            MPI_Accumulate(ones.data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, MPI_SUM,
                           window.get());
            Cell{window, 0}.fetch_and(MPI_SUM, 1);
        }
    }
    const int each = window.rank() == 0 ? rounds * window.ranks() : 0;
    Ints expected(count, single_intrinsic() ? 0 : each);
    expected[0] = 2 * each;
    EXPECT_EQ(difference(window.load<int>(), expected), "");
}

// The owner never pauses: it adds until the others have finished.
TEST_P(Atomicity, TheOwnerAndItsPeersUpdateOneCounter)
{
    const Window window = make_window(sizeof(int));
    const Epoch epoch{window, Sync::lock_all};
    const Cell counter{window, 0};
    int added = 0;
    for (; window.rank() != 0 && added < 50; ++added) {
        counter.fetch_and(MPI_SUM, 1);
    }
    MPI_Request finished = MPI_REQUEST_NULL;
    MPI_Ibarrier(window.comm(), &finished);
    for (int done = 0; done == 0; MPI_Test(&finished, &done, MPI_STATUS_IGNORE)) {
        if (window.rank() == 0) {
            counter.fetch_and(MPI_SUM, 1);
            ++added;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &added, 1, MPI_INT, MPI_SUM, window.comm());
    EXPECT_EQ(counter.fetch_and(MPI_NO_OP), added);
}

TEST_P(Atomicity, CompareAndSwapHasOneWinnerForEachValue)
{
    constexpr int wins = 20;
    const Window window = make_window(sizeof(int));
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int won = 0, guess = 0; won < wins;) {
            const int next = guess + 1;
            int old = -1;
            MPI_Compare_and_swap(&next, &guess, &old, MPI_INT, 0, window.at(0), window.get());
            MPI_Win_flush(0, window.get());
            won += old == guess ? 1 : 0;
            guess = old == guess ? next : old;
        }
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 ? wins * window.ranks() : 0});
}

// Adjacent elements within one machine word, and types that no network adds by itself.
struct Counters {
    long double wide;
    double real;
    std::uint64_t large;
    float single;
    std::uint16_t medium;
    std::uint8_t small;
    std::uint8_t greatest;
};

TEST_P(Atomicity, CountersOfEveryWidthLoseNothing)
{
    constexpr int rounds = 50;
    const Window window = make_window(sizeof(Counters));
    const Counters one{1, 1, 1, 1, 1, 1, static_cast<std::uint8_t>(200 - window.rank())};
    const auto apply = [&](MPI_Op op, const void *field, MPI_Datatype type) {
        const MPI_Aint at = window.at(0) + address_of(field) - address_of(&one);
        MPI_Accumulate(field, 1, type, 0, at, 1, type, op, window.get());
    };
    MPI_Win_fence(0, window.get());
    for (int round = 0; round < rounds; ++round) {
        apply(MPI_SUM, &one.wide, MPI_LONG_DOUBLE);
        apply(MPI_SUM, &one.real, MPI_DOUBLE);
        apply(MPI_SUM, &one.large, MPI_UINT64_T);
        apply(MPI_SUM, &one.single, MPI_FLOAT);
        apply(MPI_SUM, &one.medium, MPI_UINT16_T);
        apply(MPI_SUM, &one.small, MPI_UINT8_T);
        apply(MPI_MAX, &one.greatest, MPI_UINT8_T);
    }
    MPI_Win_fence(0, window.get());
    const Counters got = window.load<Counters>()[0];
    const Ints sums{static_cast<int>(got.wide),
                    static_cast<int>(got.real),
                    static_cast<int>(got.large),
                    static_cast<int>(got.single),
                    got.medium,
                    got.small};
    EXPECT_EQ(sums, Ints(6, window.rank() == 0 ? rounds * window.ranks() : 0));
    EXPECT_EQ(got.greatest, window.rank() == 0 ? 200 : 0);
}

TEST_P(Atomicity, NarrowAtomicsLeaveTheirNeighboursAlone)
{
    const Window window = make_window(64);
    Model model{window};
    for (MPI_Datatype type : {MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T}) {
        const Layout one{1, type};
        const std::size_t offset = 3 * footprint_of(one).bytes;
        {
            const Epoch epoch{window, Sync::shared_lock};
            for (const bool holds : {true, false}) {
                model.perform_rightwards({.call = Call::compare_and_swap,
                                          .offset = offset,
                                          .target_layout = one,
                                          .comparison_holds = holds});
            }
            MPI_Win_flush(window.right(), window.get());
            model.perform_rightwards({.call = Call::fetch_and_op, .offset = offset, .target_layout = one});
        }
        model.check_after_epoch();
    }
}

TEST_P(Atomicity, AStreamOfReplacementsStaysInOrder)
{
    const Window window = make_window(5 * sizeof(Word));
    const Layout words{single_intrinsic() ? 1 : 5, MPI_UINT32_T};
    Model model{window};
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int round = 0; round < 200; ++round) {
            model.perform_rightwards({.call = Call::accumulate, .target_layout = words, .op = MPI_REPLACE});
        }
        model.perform_rightwards({.call = Call::get_accumulate, .target_layout = words, .op = MPI_NO_OP});
    }
    model.check_after_epoch();
}

// A small accumulate must not overtake a large one that takes another protocol, nor the reverse.
TEST_P(Atomicity, OrderSurvivesChangesOfSizeAndLayout)
{
    constexpr int largest = 70000;
    const Window window = make_window(largest * sizeof(Word));
    Datatypes types;
    std::vector<Layout> layouts{{1, MPI_UINT32_T}};
    if (!single_intrinsic()) {
        layouts = {{largest, MPI_UINT32_T},
                   {1, MPI_UINT32_T},
                   {1, types.vector(5000, 1, 2, MPI_UINT32_T)},
                   {300, MPI_UINT32_T},
                   {2049, MPI_UINT32_T}};
    }
    constexpr std::array calls{Call::accumulate, Call::get_accumulate, Call::raccumulate,
                               Call::rget_accumulate};
    Model model{window};
    {
        const Epoch epoch{window, Sync::shared_lock};
        for (std::size_t i = 0; i < 20; ++i) {
            const Layout layout = layouts[i % layouts.size()];
            model.perform_rightwards(
                {.call = calls.at(i % calls.size()), .target_layout = layout, .op = MPI_REPLACE});
            model.perform_rightwards({.call = Call::fetch_and_op,
                                      .target_layout = {1, MPI_UINT32_T},
                                      .op = i % 3 == 0 ? MPI_REPLACE : MPI_NO_OP});
        }
    }
    model.check_after_epoch();
}

} // namespace
} // namespace nbx::test
