// Random sizes and nested datatypes.
#pragma once

#include "harness/datatypes.hpp"
#include "random/dice.hpp"

namespace nbx::test {

// Mostly small, and otherwise close to a power of two between 1 and 128 KiB.
int random_word_count(Dice &dice);

// Exactly `words` elements of MPI_UINT32_T, none overlapping, in up to four levels.
Layout random_layout(Dice &dice, int words, Datatypes &types);

} // namespace nbx::test
