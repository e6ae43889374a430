// SPDX-License-Identifier: BSD-3-Clause
// The test suite's random one-sided programs, beside their sequential model.
#include "ompi/tools/nbx-bench/model/gtest/gtest.h"
#include "ompi/tools/nbx-bench/rank/answer.hpp"
#include "ompi/tools/nbx-bench/rank/checks.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include "random/actor.hpp"

namespace nbx::bench {
namespace {

// Each rank keeps a model of every other's memory, so a large job plays in groups. Their ranks lie far apart,
// which puts them on several hosts.
test::Comm group_of(const Team &team)
{
    constexpr int max_ranks = 8;
    const int groups = (team.size + max_ranks - 1) / max_ranks;
    return test::Comm::split(MPI_COMM_WORLD, team.rank % groups, team.rank);
}

long play_epochs(test::Actor &actor, test::Dice &dice)
{
    for (int epochs = dice.between(1, 4); epochs > 0; --epochs) {
        actor.open_epoch();
        for (int actions = dice.between(1, 60); actions > 0; --actions) {
            actor.act();
        }
        actor.close_epoch_and_check();
    }
    return static_cast<long>(actor.operations());
}

} // namespace

std::string check_random_programs(const Trial &trial)
{
    const test::Comm group = group_of(trial.team);
    test::Dice dice{trial.seed};
    long operations = 0;
    const std::string complaint = trial.repeat([&] {
        for (const test::Flavour flavour : test::every_flavour) {
            test::Actor actor{flavour, dice.seed(), group.get()};
            operations += play_epochs(actor, dice);
        }
        return std::exchange(first_mismatch, {});
    });
    operations = sum_over_ranks(operations);
    return complaint.empty() ? ok(text(operations, " operations")) : wrong(complaint);
}

} // namespace nbx::bench
