#include "random/layouts.hpp"

#include "harness/model.hpp"

namespace nbx::test {
namespace {

constexpr MPI_Aint word_bytes = sizeof(Word);

// Takes a factor out of `number`.
int split_off_factor(Dice &dice, int &number)
{
    int factor = dice.between(1, dice.one_in(2) ? 8 : number);
    while (number % factor != 0) {
        --factor;
    }
    number /= factor;
    return factor;
}

MPI_Aint random_gap(Dice &dice)
{
    return word_bytes * dice.below(3);
}

// The extent, possibly negative, keeps consecutive instances apart.
MPI_Datatype spaced(Dice &dice, MPI_Datatype inner, Datatypes &types)
{
    const MPI_Aint extent = static_cast<MPI_Aint>(footprint_of({1, inner}).bytes) + random_gap(dice);
    const MPI_Aint lower_bound = word_bytes * dice.between(-2, 2);
    return types.resized(lower_bound, dice.one_in(4) ? -extent : extent, inner);
}

Offsets scattered_starts(Dice &dice, int copies, MPI_Aint span)
{
    Offsets starts;
    for (MPI_Aint next = word_bytes * dice.between(-9, 9); std::ssize(starts) < copies;
         next += span + random_gap(dice)) {
        starts.push_back(next);
    }
    if (dice.one_in(2)) {
        dice.shuffle(starts);
    }
    return starts;
}

// Two runs of unequal length, the second below the first.
MPI_Datatype two_runs(Dice &dice, int copies, MPI_Datatype inner, Datatypes &types)
{
    const Layout first{dice.between(1, copies - 1), spaced(dice, inner, types)};
    const Layout second{copies - first.count, spaced(dice, inner, types)};
    const Footprint below = footprint_of(second);
    const MPI_Aint second_end = below.lowest + static_cast<MPI_Aint>(below.bytes);
    return types.structure({first, second}, {0, footprint_of(first).lowest - second_end - random_gap(dice)});
}

MPI_Datatype repeated(Dice &dice, int copies, MPI_Datatype inner, Datatypes &types)
{
    const auto span = static_cast<MPI_Aint>(footprint_of({1, inner}).bytes);
    switch (dice.below(copies > 1 ? 5 : 4)) {
    case 0: return types.hvector(copies, 1, span + random_gap(dice), inner);
    case 1: return types.hvector(copies, 1, -span - random_gap(dice), inner);
    case 2: return types.hindexed(1, scattered_starts(dice, copies, span), inner);
    case 3: return types.contiguous(copies, spaced(dice, inner, types));
    default: return two_runs(dice, copies, inner, types);
    }
}

} // namespace

int random_word_count(Dice &dice)
{
    if (dice.one_in(10)) {
        const int power_of_two = 256 << dice.below(8);
        return power_of_two + dice.between(-24, 4); // more often below, where a header may make up the rest
    }
    return dice.between(1, dice.one_in(3) ? 300 : 12);
}

Layout random_layout(Dice &dice, int words, Datatypes &types)
{
    if (dice.one_in(2)) {
        return {words, MPI_UINT32_T};
    }
    MPI_Datatype type = types.contiguous(split_off_factor(dice, words), MPI_UINT32_T);
    for (int levels = dice.below(3); levels > 0; --levels) {
        const int copies = split_off_factor(dice, words);
        type = repeated(dice, copies, type, types);
    }
    if (dice.one_in(2)) {
        return {words, spaced(dice, type, types)};
    }
    return {1, repeated(dice, words, type, types)};
}

} // namespace nbx::test
