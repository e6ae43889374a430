// Random one-sided programs against the sequential model. NBX_TEST_SEED chooses the program, and is part of
// the test's name; NBX_TEST_OPERATIONS sets its length, counted over all ranks.
#include "harness/report.hpp"
#include "random/actor.hpp"

#include <gtest/gtest.h>

#include <memory>

namespace nbx::test {
namespace {

using Cast = std::vector<std::unique_ptr<Actor>>;

std::unique_ptr<Actor> new_actor(Dice &dice)
{
    const Flavour flavour = dice.pick(every_flavour);
    return std::make_unique<Actor>(flavour, dice.seed());
}

std::uint64_t sum_over_ranks(std::uint64_t mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return mine;
}

// Epochs on one or more windows, open at the same time. Returns the number of operations.
std::uint64_t play_scene(Dice &dice, Cast &cast)
{
    dice.shuffle(cast);
    const auto on_stage = std::span{cast}.first(dice.between(1, 2));
    std::uint64_t operations = 0;
    for (const auto &actor : on_stage) {
        actor->open_epoch();
    }
    for (int actions = dice.between(1, 80); actions > 0; --actions) {
        Actor &actor = *on_stage[dice.below(on_stage.size())];
        const std::uint64_t before = actor.operations();
        actor.act();
        operations += actor.operations() - before;
    }
    for (const auto &actor : on_stage) {
        actor->close_epoch_and_check();
    }
    return sum_over_ranks(operations);
}

using RandomProgram = testing::TestWithParam<unsigned long long>;

INSTANTIATE_TEST_SUITE_P(, RandomProgram, testing::Values(number_from_environment("NBX_TEST_SEED", 1)),
                         [](const auto &seed) { return "seed_" + std::to_string(seed.param); });

TEST_P(RandomProgram, MatchesTheModel)
{
    Dice dice{GetParam()};
    Cast cast;
    for (const Flavour flavour : every_flavour) {
        cast.push_back(std::make_unique<Actor>(flavour, dice.seed()));
    }
    const std::uint64_t wanted = number_from_environment("NBX_TEST_OPERATIONS", 6000);
    for (std::uint64_t done = 0; done < wanted && sum_over_ranks(HasFailure() ? 1 : 0) == 0;) {
        SCOPED_TRACE("after " + std::to_string(done) + " operations");
        done += play_scene(dice, cast);
        if (dice.one_in(5)) {
            cast.front() = new_actor(dice);
        }
    }
}

} // namespace
} // namespace nbx::test
