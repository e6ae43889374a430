// Derived datatypes on the origin, result and target sides. Bytes in the gaps must never change.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/model.hpp"

namespace nbx::test {
namespace {

struct Shape {
    std::string name;
    Layout layout;
};

// Blocks of 1, 2, 3, 0, 1, ... words with uneven gaps, listed from the highest address down.
MPI_Datatype irregular(int words, Datatypes &types)
{
    Ints lengths;
    Ints starts;
    for (int placed = 0, block = 1, start = 0; placed < words; ++block) {
        lengths.push_back(block % 4);
        start -= lengths.back() + block % 3;
        starts.push_back(start);
        placed += lengths.back();
    }
    return types.indexed(lengths, starts, MPI_UINT32_T);
}

// Different arrangements of 24 * n words.
std::vector<Shape> shapes_of(int n, Datatypes &types)
{
    MPI_Datatype word = MPI_UINT32_T;
    MPI_Datatype two_of_three = types.vector(2, 1, 2, word);

    const int words = 24 * n;
    return {
        {"predefined", {words, word}},
        {"contiguous", {n, types.contiguous(24, word)}},
        {"one block below the base", {1, types.hindexed(words, {-20}, word)}},
        {"one block above the base", {1, types.hindexed(words, {36}, word)}},
        {"every other word", {1, types.vector(words, 1, 2, word)}},
        {"two long blocks", {1, types.vector(2, words / 2, words / 2 + 5, word)}},
        {"negative stride", {1, types.vector(words / 3, 3, -4, word)}},
        {"reversed without gaps", {1, types.vector(words, 1, -1, word)}},
        {"irregular", {1, irregular(words, types)}},
        {"padded by resizing", {words / 2, types.resized(-4, 12, types.contiguous(2, word))}},
        {"negative extent", {words / 2, types.resized(0, -16, two_of_three)}},
        {"transposed", {4, types.resized(0, 4, types.vector(words / 4, 1, 4, word))}},
        {"nested",
         {n, types.duplicate(types.hvector(3, 1, -60, types.vector(2, 2, 3, types.contiguous(2, word))))}},
        {"structure", {n, types.structure({{4, word}, {0, word}, {10, two_of_three}}, {128, 0, -8})}},
        {"C subarray", {1, types.subarray({n + 1, 5, 8}, {n, 4, 6}, {1, 0, 1}, MPI_ORDER_C, word)}},
        {"Fortran subarray", {1, types.subarray({4, 9, n}, {3, 8, n}, {1, 1, 0}, MPI_ORDER_FORTRAN, word)}},
    };
}

struct Sides {
    Shape source;
    Shape result;
    Shape target;
};

// All in one epoch, each in its own part of the target's memory.
void check_transfers(Flavour flavour, const std::vector<Sides> &transfers, std::span<const Call> calls)
{
    std::size_t room = 0;
    for (const Sides &sides : transfers) {
        room += footprint_of(sides.target.layout).bytes;
    }
    const Window window{flavour, room};
    Model model{window};
    for (const Call call : calls) {
        SCOPED_TRACE(name_of(call));
        {
            const Epoch epoch{window, has_request(call) ? Sync::shared_lock : Sync::fence};
            std::size_t offset = 0;
            for (const auto &[source, result, target] : transfers) {
                model.perform_rightwards({call, offset, target.layout, source.layout, result.layout, MPI_SUM,
                                          true, source.name + " / " + result.name + " / " + target.name});
                offset += footprint_of(target.layout).bytes;
            }
            model.wait_for_requests();
        }
        model.check_after_epoch();
    }
}

constexpr std::array plain_calls{Call::put, Call::get, Call::accumulate, Call::get_accumulate};

FLAVOUR_SUITE(DerivedTypes);

TEST_P(DerivedTypes, EveryShapeMeetsEveryOther)
{
    Datatypes types;
    const std::vector<Shape> shapes = shapes_of(2, types);
    std::vector<Sides> transfers;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        for (const Shape &target : shapes) {
            transfers.push_back({shapes[i], shapes[(i + 5) % shapes.size()], target});
        }
    }
    check_transfers(flavour(), transfers, bulk_calls);
}

TEST_P(DerivedTypes, LargeShapesOnAllSides)
{
    Datatypes types;
    const std::vector<Shape> shapes = shapes_of(700, types); // a little over 64 KiB
    std::vector<Sides> transfers;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        transfers.push_back({shapes[(i + 4) % shapes.size()], shapes[(i + 7) % shapes.size()], shapes[i]});
    }
    check_transfers(flavour(), transfers, plain_calls);
}

TEST_P(DerivedTypes, PutAndGetMixBasicTypesWithDifferentPadding)
{
    Datatypes types;
    const std::vector<Layout> members{{1, MPI_CHAR}, {2, MPI_DOUBLE}, {1, MPI_SHORT_INT}, {3, MPI_SHORT}};
    const Shape tight{"tight", {500, types.structure(members, {0, 1, 17, 25})}};
    const Shape loose{"loose", {500, types.structure(members, {50, 0, 36, 20})}};
    const Shape pairs{"padded pairs", {50, MPI_DOUBLE_INT}};
    check_transfers(flavour(), {{tight, tight, loose}, {loose, loose, tight}, {pairs, pairs, pairs}},
                    std::array{Call::put, Call::get});
}

// The model cannot serve here, since it measures each layout by its data.
TEST_P(DerivedTypes, EmptyTypesMoveNothing)
{
    const Window window{flavour(), sizeof(int)};
    Datatypes types;
    const int target = window.right();
    int buffer = 5;
    for (const Layout empty :
         {Layout{3, types.contiguous(0, MPI_INT)}, Layout{0, types.vector(9, 1, 9, MPI_INT)}}) {
        const Epoch epoch{window, Sync::shared_lock};
        for (const Call call : {Call::put, Call::get, Call::rput, Call::rget}) {
            MPI_Request request = MPI_REQUEST_NULL;
            issue({call, &buffer, empty, &buffer, empty, target, window.at(target), empty}, window.get(),
                  &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    EXPECT_EQ(buffer, 5);
    EXPECT_EQ(window.load<int>(), Ints{0});
}

// A new type usually takes a freed one's handle, which a cache of layouts must notice.
TEST_P(DerivedTypes, MayBeFreedWhileOperationsArePending)
{
    constexpr std::size_t room = 48 * kib;
    const Window window{flavour(), room * bulk_calls.size()};
    Model model{window};
    for (const int count : {10, 3000}) {
        {
            const Epoch epoch{window, Sync::exclusive_lock};
            std::size_t index = 0;
            for (const Call call : bulk_calls) {
                Datatypes types;
                const int stride = 2 + static_cast<int>(index % 3);
                model.perform_rightwards(
                    {.call = call,
                     .offset = room * index++,
                     .target_layout = {1, types.vector(count, 1, stride, MPI_UINT32_T)},
                     .source_layout = {1, types.vector(count, 1, -stride, MPI_UINT32_T)},
                     .result_layout = {1, types.vector(count, 1, stride + 1, MPI_UINT32_T)}});
            }
        }
        model.check_after_epoch();
    }
}

TEST_P(DerivedTypes, OriginAndResultMayBeMpiBottom)
{
    const Window window{flavour(), 4 * sizeof(int)};
    const Ints low{1, 2};
    const Ints high{3, 4};
    Ints fetched(4);
    Datatypes types;
    const Layout source{1, types.hindexed(2, {address_of(low.data()), address_of(high.data())}, MPI_INT)};
    const Layout result{1, types.hindexed(4, {address_of(fetched.data())}, MPI_INT)};
    const int target = window.right();
    const auto perform = [&](Call call) {
        const Epoch epoch{window, Sync::fence};
        issue({call, MPI_BOTTOM, source, MPI_BOTTOM, result, target, window.at(target), {4, MPI_INT}},
              window.get(), nullptr);
    };
    perform(Call::put);
    perform(Call::accumulate);
    perform(Call::get_accumulate);
    EXPECT_EQ(fetched, (Ints{2, 4, 6, 8}));
    perform(Call::get);
    EXPECT_EQ(fetched, (Ints{3, 6, 9, 12}));
}

TEST_P(DerivedTypes, DisplacementsMayBeNegative)
{
    const Window window{flavour(), 10 * sizeof(int)};
    const Ints source = counting_from(10, 10);
    Datatypes types;
    MPI_Datatype back = types.indexed({2}, {-3}, MPI_INT);
    const int target = window.right();
    MPI_Win_fence(0, window.get());
    MPI_Put(&source[6], 1, back, target, window.at(target, 4 * sizeof(int)), 1, back, window.get());
    MPI_Accumulate(&source[6], 1, back, target, window.at(target, 8 * sizeof(int)), 1, back, MPI_SUM,
                   window.get());
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.get());
    EXPECT_EQ(window.load<int>(), (Ints{0, 13, 14, 0, 0, 13, 14, 0, 0, 0}));
}

// As with a message, the receiving side may describe more room than the data needs.
TEST_P(DerivedTypes, TheReceivingSideMayBeLonger)
{
    const Window window{flavour(), 5 * sizeof(int)};
    const Ints source{7, 8};
    Ints fetched(4, -1);
    Datatypes types;
    const int target = window.right();
    MPI_Win_fence(0, window.get());
    MPI_Put(source.data(), 2, MPI_INT, target, window.at(target), 1, types.vector(3, 1, 2, MPI_INT),
            window.get());
    MPI_Win_fence(0, window.get());
    MPI_Get(fetched.data(), 4, MPI_INT, target, window.at(target), 3, MPI_INT, window.get());
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.get());
    EXPECT_EQ(window.load<int>(), (Ints{7, 0, 8, 0, 0}));
    EXPECT_EQ(fetched, (Ints{7, 0, 8, -1}));
}

} // namespace
} // namespace nbx::test
