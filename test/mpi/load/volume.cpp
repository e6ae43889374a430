// Far more windows, regions, requests, bytes and operations than usual. Two ranks are enough.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/pages.hpp"
#include "harness/transfer.hpp"
#include "load/process_memory.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

namespace nbx::test {
namespace {

// Ten times the work may take twenty times the memory, and a little for the allocator's granularity.
void expect_linear_growth(std::size_t after_a_tenth, std::size_t after_all)
{
    EXPECT_LE(after_all, 20 * after_a_tenth + 16 * mib);
}

FLAVOUR_SUITE(Volume);

TEST_P(Volume, TenThousandWindows)
{
    constexpr int count = 10000;
    const MemoryGrowth growth;
    std::size_t after_a_tenth = 0;
    std::deque<Window> windows;
    for (int i = 0; i < count; ++i) {
        const Window &window = windows.emplace_back(flavour(), sizeof(int));
        const Epoch epoch{window, Sync::exclusive_lock};
        MPI_Put(&i, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window.get());
        MPI_Win_flush(window.right(), window.get());
        after_a_tenth = i == count / 10 ? growth.peak_bytes() : after_a_tenth;
    }
    expect_linear_growth(after_a_tenth, growth.peak_bytes());
    Ints got;
    for (; !windows.empty(); windows.pop_front()) {
        got.push_back(windows.front().load<int>()[0]);
    }
    EXPECT_EQ(difference(got, counting_from(0, count)), "");
}

TEST(Regions, AHundredThousand)
{
    constexpr int count = 100000;
    constexpr std::size_t spacing = 16; // ints, so that no two regions touch
    const Window window{Flavour::dynamic, 0};
    const int target = window.right();
    Ints memory(count * spacing);
    const auto scattered = [](std::size_t turn) { return turn * 7919 % count * spacing; };
    for (int i = 0; i < count; ++i) {
        MPI_Win_attach(window.get(), &memory[scattered(i)], sizeof(int));
    }
    const MPI_Aint theirs = gather_from_all(address_of(memory.data()), window.comm())[target];
    const Ints sent = counting_from(1, count);
    {
        const Epoch epoch{window, Sync::shared_lock};
        for (int i = 0; i < count; ++i) {
            MPI_Put(&sent[i], 1, MPI_INT, target, MPI_Aint_add(theirs, scattered(i) * sizeof(int)), 1,
                    MPI_INT, window.get());
        }
    }
    window.barrier();
    Ints got;
    for (int i = 0; i < count; ++i) {
        got.push_back(memory[scattered(i)]);
        MPI_Win_detach(window.get(), &memory[scattered(i)]);
    }
    EXPECT_EQ(difference(got, sent), "");
}

TEST_P(Volume, AHundredThousandOutstandingRequests)
{
    constexpr int count = 100000;
    const Window window{flavour(), count * sizeof(int)};
    const int target = window.right();
    const Layout one{1, MPI_INT};
    const Ints sent = counting_from(1, count);
    Ints got(count);
    std::vector<MPI_Request> requests(count);
    const auto on_every_element = [&](Call call, MPI_Op op) {
        const Epoch epoch{window, Sync::shared_lock};
        for (int i = 0; i < count; ++i) {
            issue({call, &sent[i], one, &got[i], one, target, window.at(target, i * sizeof(int)), one, op},
                  window.get(), &requests[i]);
        }
        MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    };
    on_every_element(Call::rput, MPI_OP_NULL);
    on_every_element(Call::rget_accumulate, MPI_BXOR);
    EXPECT_EQ(difference(got, sent), "");
    on_every_element(Call::rget, MPI_OP_NULL);
    EXPECT_EQ(difference(got, Ints(count)), "");
    on_every_element(Call::raccumulate, MPI_SUM);
    EXPECT_EQ(difference(window.load<int>(), sent), "");
}

// Sleeps between looks at MPI until every rank has arrived.
void dawdle_through_barrier(MPI_Comm comm)
{
    MPI_Request everyone = MPI_REQUEST_NULL;
    MPI_Ibarrier(comm, &everyone);
    for (int done = 0; done == 0; MPI_Test(&everyone, &done, MPI_STATUS_IGNORE)) {
        std::this_thread::sleep_for(std::chrono::microseconds{200});
    }
}

TEST_P(Volume, TenMillionUnflushedAccumulatesAtASlowTarget)
{
    constexpr int count = 10'000'000;
    const Window window{flavour(), sizeof(int)};
    const MemoryGrowth growth;
    const int one = 1;
    if (window.rank() == 1) {
        const Epoch epoch{window, Sync::shared_lock, {0}, {}};
        for (int i = 0; i < count; ++i) {
            MPI_Accumulate(&one, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_SUM, window.get());
        }
    }
    dawdle_through_barrier(window.comm());
    EXPECT_LT(growth.peak_bytes(), 64 * mib); // under seven bytes for each operation
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 && window.ranks() > 1 ? count : 0});
}

FLAVOUR_SUITE_FOR(Bulk, Flavour::allocate, Flavour::create);

std::size_t count_other_than_multiples(std::span<const std::uint64_t> values, std::uint64_t factor)
{
    std::uint64_t index = 0;
    return std::count_if(values.begin(), values.end(),
                         [&](std::uint64_t value) { return value != factor * ++index; });
}

TEST_P(Bulk, PutAccumulateAndGetAboveTwoGibibytes)
{
    constexpr int count = (1 << 28) + 1001;
    constexpr std::size_t bytes = count * sizeof(std::uint64_t);
    const Window window{flavour(), rank_in(MPI_COMM_WORLD) == 1 ? bytes : 0};
    if (window.rank() == 0) {
        const Pages pages{bytes};
        const std::span values{pages.as<std::uint64_t>(), count};
        std::generate(values.begin(), values.end(), [next = std::uint64_t{0}]() mutable { return ++next; });
        const Layout all{count, MPI_UINT64_T};
        for (const Call call : {Call::put, Call::accumulate, Call::get}) {
            const Epoch epoch{window, Sync::exclusive_lock};
            issue({call, values.data(), all, values.data(), all, 1, 0, all}, window.get(), nullptr);
        }
        EXPECT_EQ(count_other_than_multiples(values, 2), 0U);
    }
    window.barrier();
    EXPECT_EQ(count_other_than_multiples(window.local<std::uint64_t>(), 2), 0U);
}

} // namespace
} // namespace nbx::test
