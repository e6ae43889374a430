// Flavours x synchronisation x calls x sizes, for contiguous data.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/model.hpp"

namespace nbx::test {
namespace {

// Both sides of the sizes at which a transport or a batch is likely to change its protocol.
constexpr std::array sizes{0, 1, 8, 1021, 8191, 8193, 16383, 16385, 32767, 32769, 65535, 65537};
constexpr std::size_t room_for_all_sizes = 256 * kib;
constexpr std::size_t gap = 3; // shows an overrun, and varies the alignment

bool allows(Sync sync, Call call)
{
    return is_passive(sync) || !has_request(call);
}

Step bytes_at(Call call, std::size_t offset, int size)
{
    return {.call = call, .offset = offset, .target_layout = {size, MPI_UINT8_T}};
}

void perform_every_size(Model &model, Call call)
{
    std::size_t offset = 0;
    for (const int size : sizes) {
        model.perform_rightwards(bytes_at(call, offset, size));
        offset += size + gap;
    }
}

void check_alone_in_epoch(const Window &window, Model &model, Sync sync, const Step &step)
{
    SCOPED_TRACE(testing::Message() << sync << ", " << name_of(step.call) << ", "
                                    << step.target_layout.count);
    {
        const Epoch epoch{window, sync};
        model.perform_rightwards(step);
        model.wait_for_requests();
    }
    model.check_after_epoch();
}

FLAVOUR_SUITE(Transfers);

TEST_P(Transfers, EverySizeInEveryKindOfEpoch)
{
    const Window window{flavour(), room_for_all_sizes};
    Model model{window};
    for (const Sync sync : every_sync) {
        for (const Call call : bulk_calls) {
            if (!allows(sync, call)) {
                continue;
            }
            SCOPED_TRACE(testing::Message() << sync << ", " << name_of(call));
            {
                const Epoch epoch{window, sync};
                perform_every_size(model, call);
                model.wait_for_requests();
            }
            model.check_after_epoch();
        }
    }
}

// The lock, the data and the unlock may then travel together.
TEST_P(Transfers, OneOperationAloneUnderALock)
{
    const Window window{flavour(), 66 * kib};
    Model model{window};
    for (const Call call : {Call::put, Call::get, Call::accumulate, Call::get_accumulate}) {
        for (const int size : {0, 8, 8193, 65537}) {
            check_alone_in_epoch(window, model, Sync::exclusive_lock, bytes_at(call, gap, size));
        }
    }
}

TEST_P(Transfers, MoreThanAMebibyte)
{
    constexpr int size = mib + 4099;
    const Window window{flavour(), size + 2 * gap};
    Model model{window};
    for (const Call call : bulk_calls) {
        check_alone_in_epoch(window, model, has_request(call) ? Sync::exclusive_lock : Sync::pscw,
                             bytes_at(call, gap, size));
    }
}

TEST_P(Transfers, SingleElementAtomicsInEveryKindOfEpoch)
{
    const Window window{flavour(), 8 * sizeof(Word)};
    const Layout word{1, MPI_UINT32_T};
    Model model{window};
    for (const Sync sync : every_sync) {
        SCOPED_TRACE(sync);
        {
            const Epoch epoch{window, sync};
            model.perform_rightwards(
                {.call = Call::fetch_and_op, .offset = 4, .target_layout = word, .op = MPI_SUM});
            model.perform_rightwards({.call = Call::compare_and_swap, .offset = 12, .target_layout = word});
            model.perform_rightwards({.call = Call::compare_and_swap,
                                      .offset = 20,
                                      .target_layout = word,
                                      .comparison_holds = false});
        }
        model.check_after_epoch();
    }
}

TEST_P(Transfers, EveryRankToEveryRankItselfIncluded)
{
    constexpr int size = 9001;
    const Window window{flavour(), size * static_cast<std::size_t>(size_of(MPI_COMM_WORLD))};
    const Ints everyone = counting_from(0, window.ranks());
    Model model{window};
    for (const Sync sync : {Sync::fence, Sync::pscw, Sync::shared_lock, Sync::lock_all}) {
        for (const Call call : {Call::put, Call::get, Call::get_accumulate}) {
            SCOPED_TRACE(testing::Message() << sync << ", " << name_of(call));
            {
                const Epoch epoch{window, sync, everyone, everyone};
                for (int pair = 0; pair < window.ranks() * window.ranks(); ++pair) {
                    const int origin = pair / window.ranks();
                    model.perform(origin, pair % window.ranks(),
                                  bytes_at(call, std::size_t{size} * origin, size));
                }
            }
            model.check_after_epoch();
        }
    }
}

TEST_P(Transfers, EveryoneGetsALargeBlockFromOneRank)
{
    constexpr int block = 1000003;
    const std::size_t whole = std::size_t{block} * size_of(MPI_COMM_WORLD);
    const Window window{flavour(), whole};
    const Bytes data = pattern(1, whole);
    window.store(window.rank() == 0 ? data : Bytes{});

    const std::size_t mine = std::size_t{block} * window.rank();
    Bytes got(block);
    MPI_Win_fence(0, window.get());
    MPI_Get(got.data(), block, MPI_BYTE, 0, window.at(0, mine), block, MPI_BYTE, window.get());
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.get());
    EXPECT_EQ(difference(got, Bytes(&data[mine], &data[mine] + block)), "");
}

TEST_P(Transfers, ProcNullIsATargetOfEveryCall)
{
    const Window window{flavour(), sizeof(int)};
    const Layout one{1, MPI_INT};
    const int five = 5;
    int result = -3;
    MPI_Win_lock_all(0, window.get());
    for (const Call call : every_call) {
        MPI_Request request = MPI_REQUEST_NULL;
        issue({call, &five, one, &result, one, MPI_PROC_NULL, 0, one, MPI_SUM, &five}, window.get(),
              &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Win_flush_all(window.get());
    MPI_Win_unlock_all(window.get());
    EXPECT_EQ(result, -3);
    EXPECT_EQ(window.load<int>(), Ints{0});
}

// What a flush or a request promises, apart from the end of the epoch.
FLAVOUR_SUITE(Completion);

TEST_P(Completion, FlushDeliversToTheTarget)
{
    const Window window{flavour(), room_for_all_sizes};
    Model model{window};
    const Epoch epoch{window, Sync::lock_all};
    for (const bool all : {false, true}) {
        for (const Call call : bulk_calls) {
            SCOPED_TRACE(testing::Message() << name_of(call) << (all ? ", flush_all" : ", flush"));
            perform_every_size(model, call);
            all ? MPI_Win_flush_all(window.get()) : MPI_Win_flush(window.right(), window.get());
            model.retire_all();
            model.check_inside_epoch();
        }
    }
}

TEST_P(Completion, LocalFlushReleasesTheBuffers)
{
    const Window window{flavour(), room_for_all_sizes};
    Model model{window};
    for (const bool all : {false, true}) {
        for (const Call call : {Call::put, Call::get, Call::accumulate, Call::get_accumulate}) {
            SCOPED_TRACE(testing::Message()
                         << name_of(call) << (all ? ", flush_local_all" : ", flush_local"));
            {
                const Epoch epoch{window, all ? Sync::lock_all : Sync::exclusive_lock};
                perform_every_size(model, call);
                all ? MPI_Win_flush_local_all(window.get())
                    : MPI_Win_flush_local(window.right(), window.get());
                model.retire_all();
            }
            model.check_after_epoch();
        }
    }
}

TEST_P(Completion, RequestsMayBeWaitedForAfterTheEpoch)
{
    const Window window{flavour(), room_for_all_sizes};
    Model model{window};
    for (const Call call : {Call::rput, Call::rget, Call::raccumulate, Call::rget_accumulate}) {
        SCOPED_TRACE(name_of(call));
        {
            const Epoch epoch{window, Sync::shared_lock};
            perform_every_size(model, call);
        }
        model.check_after_epoch();
    }
}

TEST_P(Completion, TestingARequestIsEnoughToCompleteIt)
{
    const Window window{flavour(), sizeof(int)};
    window.store(Ints{window.rank() + 10});
    const int target = window.right();
    const Layout one{1, MPI_INT};
    for (const Call call : {Call::rget, Call::rget_accumulate}) {
        const Epoch epoch{window, Sync::shared_lock};
        int got = -1;
        MPI_Request request = MPI_REQUEST_NULL;
        issue({call, nullptr, {0, MPI_INT}, &got, one, target, window.at(target), one, MPI_NO_OP},
              window.get(), &request);
        for (int done = 0; done == 0;) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        EXPECT_EQ(got, target + 10) << name_of(call);
    }
}

TEST_P(Completion, AThousandRequestsAreOutstandingAtOnce)
{
    constexpr int count = 1000;
    const Window window{flavour(), count * sizeof(int)};
    const int target = window.right();
    const Ints sent = counting_from(count * window.rank(), count);
    Ints got(count);
    std::vector<MPI_Request> requests(count);

    const Epoch epoch{window, Sync::shared_lock};
    for (int i = 0; i < count; ++i) {
        MPI_Rput(&sent[i], 1, MPI_INT, target, window.at(target, i * sizeof(int)), 1, MPI_INT, window.get(),
                 &requests[i]);
    }
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Win_flush(target, window.get());
    for (int i = 0; i < count; ++i) {
        MPI_Rget(&got[i], 1, MPI_INT, target, window.at(target, i * sizeof(int)), 1, MPI_INT, window.get(),
                 &requests[i]);
    }
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT_EQ(difference(got, sent), "");
}

} // namespace
} // namespace nbx::test
