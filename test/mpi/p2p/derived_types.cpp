// Derived datatypes on either side, or both.
#include "p2p/fixture.hpp"

#include <span>

namespace nbx::test {
namespace {

// A way to lay out 12 * n ints.
struct Shape {
    const char *name;
    Layout (*make)(int n, Datatypes &types);
};

std::ostream &operator<<(std::ostream &out, const Shape &shape)
{
    return out << shape.name;
}

// Blocks of 12 bytes straddle the ends of fragments.
const std::vector<Shape> shapes{
    {"contiguous",
     [](int n, Datatypes &t) {
         return Layout{n, t.contiguous(12, MPI_INT)};
     }},
    {"displaced",
     [](int n, Datatypes &t) {
         return Layout{n, t.hindexed(12, {40}, MPI_INT)};
     }},
    {"vector",
     [](int n, Datatypes &t) {
         return Layout{1, t.vector(4 * n, 3, 5, MPI_INT)};
     }},
    {"vectors",
     [](int n, Datatypes &t) {
         return Layout{n, t.vector(6, 2, 3, MPI_INT)};
     }},
    {"long_blocks",
     [](int n, Datatypes &t) {
         return Layout{1, t.vector(2, 6 * n, 6 * n + 1, MPI_INT)};
     }},
    {"backwards",
     [](int n, Datatypes &t) {
         return Layout{1, t.vector(4 * n, 3, -4, MPI_INT)};
     }},
    {"reversed",
     [](int n, Datatypes &t) {
         return Layout{1, t.vector(12 * n, 1, -1, MPI_INT)};
     }},
    {"padded",
     [](int n, Datatypes &t) {
         return Layout{12 * n, t.resized(-4, 12, MPI_INT)};
     }},
    {"negative_extent",
     [](int n, Datatypes &t) {
         return Layout{12 * n, t.resized(0, -8, MPI_INT)};
     }},
    {"transposed",
     [](int n, Datatypes &t) {
         return Layout{n, t.resized(0, 4, t.vector(12, 1, n, MPI_INT))};
     }},
    {"shuffled",
     [](int n, Datatypes &t) {
         return Layout{n, t.indexed({5, 0, 3, 4}, {7, 1, 4, 0}, MPI_INT)};
     }},
    {"structure",
     [](int n, Datatypes &t) {
         return Layout{n, t.structure({{4, MPI_INT}, {2, t.vector(2, 2, 3, MPI_INT)}}, {64, -16})};
     }},
    {"subarray",
     [](int n, Datatypes &t) {
         return Layout{1, t.subarray({n + 1, 5, 6}, {n, 3, 4}, {1, 1, 2}, MPI_ORDER_C, MPI_INT)};
     }},
};

class Layouts : public P2pTestWith<Shape> {
protected:
    void expect_transfer(int target, int source, Layout sent, Layout room, Mode mode = Mode::standard) const
    {
        Buffer out{sent, static_cast<std::uint64_t>(rank)};
        Buffer in{room};
        MPI_Request sending = start_send(out, {target, 0, comm}, mode);
        expect_status(receive(in, {source, 0, comm}), source, 0, out.size());
        finish(sending);
        EXPECT_EQ(in.difference_from(source, out.size()), "") << out.size() << " bytes";
        EXPECT_EQ(out.difference_from(rank), "");
    }

    static constexpr std::array scales{1, 100, 2500};
};

INSTANTIATE_TEST_SUITE_P(, Layouts, testing::ValuesIn(shapes), testing::PrintToStringParamName());

TEST_P(Layouts, OnEitherSideOrBoth)
{
    for (const int n : scales) {
        const Layout plain{12 * n, MPI_INT};
        const Layout shaped = GetParam().make(n, types);
        expect_transfer(right, left, shaped, plain);
        expect_transfer(right, left, plain, shaped);
        expect_transfer(right, left, shaped, shaped, Mode::synchronous);
    }
}

TEST_P(Layouts, ToAnotherLayoutHereOrThere)
{
    const AttachedBuffer room{mib};
    for (const int n : scales) {
        const Layout shaped = GetParam().make(n, types);
        const Layout other{3 * n, types.indexed({1, 3}, {5, 0}, MPI_INT)};
        expect_transfer(right, left, shaped, other, Mode::buffered);
        expect_transfer(rank, rank, other, shaped);
        expect_transfer(rank, rank, shaped, shaped);
    }
}

TEST_P(Layouts, FilledInPart)
{
    for (const int n : scales) {
        expect_transfer(right, left, {12 * n - 5, MPI_INT}, GetParam().make(n, types));
        expect_transfer(right, left, {1, MPI_INT}, GetParam().make(n, types));
    }
}

using DerivedTypes = P2pTest;

TEST_F(DerivedTypes, APartlyFilledTypeHasElementsButNoCount)
{
    MPI_Datatype pair = types.structure({{1, MPI_INT}, {1, MPI_DOUBLE}}, {0, 8});
    for (const int pairs : {2, 10'000}) {
        Buffer out{{1, types.structure({{pairs, pair}, {1, MPI_INT}}, {0, 16 * pairs})}, 1};
        Buffer in{{pairs + 3, pair}};
        MPI_Request sending = start_send(out, {right, 0, comm});
        const MPI_Status status = receive(in, {left, 0, comm});
        finish(sending);
        int count = 0;
        int elements = 0;
        MPI_Get_count(&status, pair, &count);
        MPI_Get_elements(&status, pair, &elements);
        EXPECT_EQ(count, MPI_UNDEFINED);
        EXPECT_EQ(elements, 2 * pairs + 1);
        EXPECT_EQ(in.difference_from(1, out.size()), "");
    }
}

TEST_F(DerivedTypes, PredefinedPairsKeepTheirPadding)
{
    for (MPI_Datatype pair : {MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}) {
        for (const int count : {1, 3, 9000}) {
            Buffer out{{count, pair}, 1};
            Buffer in{{count, pair}};
            MPI_Request sending = start_send(out, {right, 0, comm});
            expect_status(receive(in, {left, 0, comm}), left, 0, out.size());
            finish(sending);
            EXPECT_EQ(in.difference_from(1), "");
        }
    }
}

TEST_F(DerivedTypes, FragmentsMayEndInsideAnElement)
{
    const Layout records{20'000,
                         types.structure({{1, MPI_CHAR}, {1, MPI_DOUBLE}, {1, MPI_SHORT}}, {0, 8, 18})};
    const Layout packed{11 * records.count, MPI_PACKED};
    for (const auto &[sent, room] : {std::pair{packed, records}, {records, packed}}) {
        Buffer out{sent, 1};
        Buffer in{room};
        MPI_Request sending = start_send(out, {right, 0, comm});
        expect_status(receive(in, {left, 0, comm}), left, 0, out.size());
        finish(sending);
        EXPECT_EQ(in.difference_from(1), "");
    }
}

TEST_F(DerivedTypes, OfNoSizeCarryNothing)
{
    for (const Layout empty : {Layout{5, types.contiguous(0, MPI_INT)},
                               {5, types.vector(3, 0, 2, MPI_INT)},
                               {0, types.vector(3, 1, 2, MPI_INT)}}) {
        Buffer out{empty};
        Buffer in{empty};
        MPI_Request sending = start_send(out, {right, 0, comm}, Mode::synchronous);
        expect_status(receive(in, {left, 0, comm}), left, 0, 0);
        finish(sending);
        EXPECT_EQ(in.changes(), "");
    }
}

TEST_F(DerivedTypes, ASendMayReadTheSameMemoryTwice)
{
    for (const int copies : {3, 20'000}) {
        const int value = rank;
        Ints got(copies, -1);
        MPI_Sendrecv(&value, 1, types.vector(copies, 1, 0, MPI_INT), right, 0, got.data(), copies, MPI_INT,
                     left, 0, comm, MPI_STATUS_IGNORE);
        EXPECT_EQ(difference(got, Ints(copies, left)), "");
    }
}

TEST_F(DerivedTypes, HoldAbsoluteAddresses)
{
    const auto at_bottom = [&](std::span<Buffer> blocks) {
        Offsets addresses;
        for (Buffer &block : blocks) {
            addresses.push_back(address_of(block.data()));
        }
        return types.hindexed(blocks.front().count(), addresses, MPI_BYTE);
    };
    for (const int size : {8, 100'000}) {
        for (const std::size_t blocks : {1, 2, 3}) {
            std::array out{Buffer{size, 0}, Buffer{size, 1}, Buffer{size, 2}};
            std::array in{Buffer{size}, Buffer{size}, Buffer{size}};
            MPI_Sendrecv(MPI_BOTTOM, 1, at_bottom({out.data(), blocks}), right, 0, MPI_BOTTOM, 1,
                         at_bottom({in.data(), blocks}), left, 0, comm, MPI_STATUS_IGNORE);
            for (std::size_t i = 0; i < in.size(); ++i) {
                EXPECT_EQ(in.at(i).difference_from(i, i < blocks ? size : 0), "");
            }
        }
    }
}

} // namespace
} // namespace nbx::test
