#include "p2p/random_plan.hpp"

#include "random/layouts.hpp"

#include <algorithm>

namespace nbx::test {
namespace {

using Messages = std::vector<PlannedMessage>;

// In runs between one pair, as bursts are. Some tags belong to one source, so that MPI_ANY_SOURCE can be
// used.
Messages random_messages(Dice &dice, int ranks)
{
    Messages messages;
    for (int runs = dice.between(1, 12); runs > 0; --runs) {
        const int source = dice.below(ranks);
        const int target = dice.below(ranks);
        const bool tiny = dice.one_in(3);
        for (int length = dice.between(1, tiny ? 50 : 6); length > 0; --length) {
            messages.push_back({.source = source,
                                .target = target,
                                .comm = dice.below(planned_communicators),
                                .tag = dice.one_in(2) ? dice.below(3) : 10 + source,
                                .words = tiny ? dice.below(9) : random_word_count(dice),
                                .seed = dice.seed()});
        }
    }
    return messages;
}

bool matches(const PlannedReceive &receive, const PlannedMessage &message)
{
    return message.target == receive.gets.target && message.comm == receive.gets.comm &&
           (receive.source == MPI_ANY_SOURCE || receive.source == message.source) &&
           (receive.tag == MPI_ANY_TAG || receive.tag == message.tag);
}

// A receive gets the first matching message that no earlier receive has taken.
PlannedReceive take_one(Dice &dice, Messages &untaken)
{
    const PlannedMessage aim = dice.pick(untaken);
    PlannedReceive receive{dice.one_in(2) ? MPI_ANY_SOURCE : aim.source,
                           dice.one_in(3) ? MPI_ANY_TAG : aim.tag, aim};
    const auto is_candidate = [&](const PlannedMessage &message) { return matches(receive, message); };
    const auto is_rival = [&](const PlannedMessage &message) {
        return is_candidate(message) && message.source != aim.source;
    };
    if (std::any_of(untaken.begin(), untaken.end(), is_rival)) {
        receive.source = aim.source;
    }
    const auto first = std::find_if(untaken.begin(), untaken.end(), is_candidate);
    receive.gets = *first;
    untaken.erase(first);
    return receive;
}

} // namespace

Plan random_plan(Dice &dice, int ranks)
{
    Plan plan{random_messages(dice, ranks), {}};
    for (Messages untaken = plan.messages; !untaken.empty();) {
        plan.receives.push_back(take_one(dice, untaken));
    }
    return plan;
}

} // namespace nbx::test
