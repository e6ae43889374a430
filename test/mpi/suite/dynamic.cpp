// Dynamic windows: regions that come and go.
#include "harness/epoch.hpp"
#include "harness/pages.hpp"
#include "harness/transfer.hpp"

#include <gtest/gtest.h>

namespace nbx::test {
namespace {

// Every rank works on its right neighbour, in a window that starts with nothing attached.
class Dynamic : public testing::Test {
protected:
    const Window &window() const { return window_; }

    void attach(void *base, std::size_t bytes) const
    {
        MPI_Win_attach(window_.get(), base, static_cast<MPI_Aint>(bytes));
    }
    void attach(Ints &region) const { attach(region.data(), region.size() * sizeof(int)); }
    void detach(const void *base) const { MPI_Win_detach(window_.get(), base); }

    // Collective: the address that the right neighbour passed.
    MPI_Aint neighbours(const void *location) const
    {
        return gather_from_all(address_of(location), window_.comm())[window_.right()];
    }

    // In an epoch of its own. `values` is the source of a call that writes, and the result of a get.
    void perform(Call call, Ints &values, MPI_Aint at, Layout target_layout = {}) const
    {
        const Layout ints{static_cast<int>(values.size()), MPI_INT};
        const Epoch epoch{window_, Sync::shared_lock};
        issue({call, values.data(), ints, values.data(), ints, window_.right(), at,
               target_layout.count != 0 ? target_layout : ints},
              window_.get(), nullptr);
    }

    Ints get(std::size_t count, MPI_Aint at, Layout target_layout = {}) const
    {
        Ints values(count, -1);
        perform(Call::get, values, at, target_layout);
        return values;
    }

    void put(Ints values, MPI_Aint at, Layout target_layout = {}) const
    {
        perform(Call::put, values, at, target_layout);
    }
    void add(Ints values, MPI_Aint at, Layout target_layout = {}) const
    {
        perform(Call::accumulate, values, at, target_layout);
    }

private:
    Window window_{Flavour::dynamic, 0};
};

TEST_F(Dynamic, RegionsThatTouchAreDetachedSeparately)
{
    constexpr std::size_t length = 8;
    Ints memory = counting_from(50, 4 * length);
    Ints attached{2, 3, 0, 1};
    for (const int region : attached) {
        attach(&memory[region * length], length * sizeof(int));
    }
    const int self = window().rank();
    const MPI_Aint theirs = neighbours(memory.data());
    for (; !attached.empty(); attached.pop_back()) {
        for (const int region : attached) {
            const std::size_t first = region * length;
            int own = -1;
            MPI_Win_lock(MPI_LOCK_SHARED, self, 0, window().get());
            MPI_Get(&own, 1, MPI_INT, self, address_of(&memory[first]), 1, MPI_INT, window().get());
            MPI_Win_unlock(self, window().get());
            EXPECT_EQ(own, memory[first]);
            EXPECT_EQ(get(length, MPI_Aint_add(theirs, first * sizeof(int))),
                      counting_from(memory[first], length));
        }
        window().barrier();
        detach(&memory[attached.back() * length]);
    }
}

TEST_F(Dynamic, ThreeHundredRegions)
{
    constexpr int count = 300;
    std::vector<Ints> regions;
    Offsets mine;
    for (int i = 0; i < count; ++i) {
        attach(regions.emplace_back(16, 1000 * window().rank() + i));
        mine.push_back(address_of(regions.back().data()));
    }
    Offsets theirs(count);
    MPI_Sendrecv(mine.data(), count, MPI_AINT, window().left(), 0, theirs.data(), count, MPI_AINT,
                 window().right(), 0, window().comm(), MPI_STATUS_IGNORE);
    Ints got(count);
    {
        const Epoch epoch{window(), Sync::shared_lock};
        for (int i = 0; i < count; ++i) {
            MPI_Get(&got[i], 1, MPI_INT, window().right(), theirs[i], 1, MPI_INT, window().get());
        }
    }
    EXPECT_EQ(difference(got, counting_from(1000 * window().right(), count)), "");
    window().barrier();
    for (const Ints &region : regions) {
        detach(region.data());
    }
}

TEST_F(Dynamic, ARegionLargerThanFourGibibytes)
{
    constexpr std::size_t far = (4 * gib + 8) / sizeof(int);
    const Pages pages{(far + 1) * sizeof(int)};
    int *const memory = pages.as<int>();
    attach(memory, (far + 1) * sizeof(int));
    const MPI_Aint theirs = neighbours(&memory[far]);
    put({70}, theirs);
    add({7}, theirs);
    window().barrier();
    EXPECT_EQ(memory[far], 77);
    EXPECT_EQ(memory[8 / sizeof(int)], 0);
    detach(memory);
}

TEST_F(Dynamic, RequestsReachOneByteAtAnOddAddress)
{
    Bytes memory(64);
    attach(memory.data(), memory.size());
    const MPI_Aint theirs = neighbours(&memory[13]);
    const auto complete = [&](Call call, Bytes data, MPI_Aint at) {
        const Layout bytes{static_cast<int>(data.size()), MPI_UNSIGNED_CHAR};
        MPI_Request request = MPI_REQUEST_NULL;
        issue({call, data.data(), bytes, data.data(), bytes, window().right(), at, bytes}, window().get(),
              &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_flush(window().right(), window().get());
        return data;
    };
    {
        const Epoch epoch{window(), Sync::lock_all};
        complete(Call::rput, {60}, theirs);
        complete(Call::raccumulate, {4}, theirs);
        EXPECT_EQ(complete(Call::rget, {9, 9, 9}, theirs - 1), (Bytes{0, 64, 0}));
    }
    window().barrier();
    detach(memory.data());
}

TEST_F(Dynamic, OneTargetTypeSpansSeveralRegions)
{
    for (const int length : {2, 6000}) {
        std::vector<Ints> regions(3, Ints(length));
        Offsets addresses;
        for (Ints &region : regions) {
            attach(region);
            addresses.insert(addresses.begin(), neighbours(region.data()));
        }
        Datatypes types;
        const Layout scattered{1, types.hindexed(length, addresses, MPI_INT)};
        const std::size_t count = regions.size() * length;
        put(counting_from(0, count), 0, scattered);
        add(Ints(count, 5), 0, scattered);
        EXPECT_EQ(difference(get(count, 0, scattered), counting_from(5, count)), "");
        window().barrier();
        int first = 5 + 2 * length;
        for (const Ints &region : regions) {
            EXPECT_EQ(difference(region, counting_from(first, length)), "");
            detach(region.data());
            first -= length;
        }
    }
}

// An origin that kept the first region's key would reach the old pages, or the old bounds.
TEST_F(Dynamic, NewMemoryIsAttachedAtTheSameAddress)
{
    Pages pages{mib};
    for (const int count : {4, 4, 50000, 100, 50000}) {
        int *const memory = pages.as<int>();
        attach(memory, count * sizeof(int));
        const MPI_Aint theirs = neighbours(memory);
        EXPECT_EQ(difference(get(count, theirs), Ints(count)), "");
        put(counting_from(count, count), theirs);
        window().barrier();
        EXPECT_EQ(difference(Ints(memory, memory + count), counting_from(count, count)), "");
        detach(memory);
        pages.replace();
    }
}

TEST_F(Dynamic, RegionsComeAndGoDuringAnEpoch)
{
    const int target = window().right();
    const Epoch epoch{window(), Sync::lock_all};
    for (int round = 1; round <= 20; ++round) {
        Ints region(round);
        attach(region);
        const Ints sent = counting_from(round, round);
        MPI_Put(sent.data(), round, MPI_INT, target, neighbours(region.data()), round, MPI_INT,
                window().get());
        MPI_Win_flush(target, window().get());
        window().barrier();
        MPI_Win_sync(window().get());
        EXPECT_EQ(region, sent);
        detach(region.data());
    }
}

// The origin knows the region from the round before, and hears of its end only while it waits for the post.
TEST(DynamicLifetime, ARegionIsAttachedAnewBeforeEachPost)
{
    constexpr int count = 25'000;
    const Window window{Flavour::dynamic, 0};
    Ints memory(count);
    const MPI_Aint theirs = gather_from_all(address_of(memory.data()), window.comm())[1];
    for (int round = 0; round < 20; ++round) {
        const Ints sent = counting_from(round, count);
        if (window.rank() == 0) {
            const Epoch epoch{window, Sync::pscw, {1}, {}};
            MPI_Put(sent.data(), count, MPI_INT, 1, theirs, count, MPI_INT, window.get());
        } else if (window.rank() == 1) {
            MPI_Win_attach(window.get(), memory.data(), count * sizeof(int));
            {
                const Epoch epoch{window, Sync::pscw, {}, {0}};
            }
            MPI_Win_detach(window.get(), memory.data());
            EXPECT_EQ(difference(memory, sent), "");
        }
    }
}

TEST(DynamicLifetime, FreeingTheWindowDetachesWhatIsLeft)
{
    int cell = 0;
    const int seven = 7;
    const int opposite = size_of(MPI_COMM_WORLD) - 1 - rank_in(MPI_COMM_WORLD);
    for (int round = 1; round <= 2; ++round) {
        MPI_Win win = MPI_WIN_NULL;
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_attach(win, &cell, sizeof cell);
        const MPI_Aint theirs = gather_from_all(address_of(&cell), MPI_COMM_WORLD)[opposite];
        MPI_Win_fence(0, win);
        MPI_Accumulate(&seven, 1, MPI_INT, opposite, theirs, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_fence(0, win);
        MPI_Win_free(&win);
        EXPECT_EQ(cell, 7 * round);
    }
}

} // namespace
} // namespace nbx::test
