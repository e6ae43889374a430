// One round of a random program, and a model of MPI's matching that says what each receive must get.
// Every rank makes the same plan from the same dice.
#pragma once

#include "random/dice.hpp"

#include <vector>

namespace nbx::test {

inline constexpr int planned_communicators = 2;

struct PlannedMessage {
    int source = 0;
    int target = 0;
    int comm = 0;
    int tag = 0;
    int words = 0;
    std::uint64_t seed = 0;
};

struct PlannedReceive {
    int source = 0; // or a wildcard
    int tag = 0;    // or a wildcard
    PlannedMessage gets;
};

// Each rank sends, and receives, in the order given here. The outcome does not depend on timing.
struct Plan {
    std::vector<PlannedMessage> messages;
    std::vector<PlannedReceive> receives;
};

Plan random_plan(Dice &dice, int ranks);

} // namespace nbx::test
