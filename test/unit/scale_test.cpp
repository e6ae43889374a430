// SPDX-License-Identifier: BSD-3-Clause
// What a large job costs a process, on made-up peers. docs/limits.md has the figures that this prints.
#include "test/unit/made_up_job.hpp"
#include "test/unit/process.hpp"

#include <gtest/gtest.h>

#include <iostream>

#include <unistd.h>

namespace nbx::osc::test {
namespace {

PeerTable &peers()
{
    return nbx::test::started_runtime()->peers();
}

// Those that MPI_Win_fence and MPI_Win_free send to and hear from.
void contact_barrier_partners(Window &window)
{
    const std::lock_guard locked{window.worker()};
    for (std::int64_t distance = 1; distance < window.size(); distance *= 2) {
        window.contact(window.rank_to_the_right(distance));
        window.contact(window.rank_to_the_right(-distance));
    }
}

void open_epoch_to(Window &window, int rank)
{
    const std::lock_guard locked{window.worker()};
    Target &target = window.contact(rank);
    window.epochs().join(target);
    window.epochs().mark_open(target);
    EXPECT_EQ(window.epochs().open_target(rank), &target);
    window.epochs().end();
}

void expect_all_ranks(const MadeUpJob &job, const Window &window)
{
    ASSERT_EQ(window.size(), job.plan.ranks);
    for (int rank = 0; rank < window.size(); ++rank) {
        ASSERT_EQ(window.entry(rank).process, job.process(rank));
        const auto peer = peers().glance(job.process(rank));
        ASSERT_NE(peer, nullptr);
        ASSERT_EQ(peer->name, job.process(rank));
        ASSERT_EQ(peer->is_local(), rank < job.plan.ranks_per_host);
    }
}

// The parameter is our rank: the keeper, or one that maps its tables.
class HundredThousandRanks : public testing::TestWithParam<int> {
protected:
    static constexpr int ranks = 100'000;
    static constexpr int ranks_per_host = 128;
    static constexpr double goal = 4; // bytes for each rank

    static double show(const char *what, std::size_t from, std::size_t to, int count)
    {
        const double bytes = (static_cast<double>(to) - static_cast<double>(from)) / count;
        std::cout << what << ": " << bytes << " bytes\n";
        return bytes;
    }

    void measure_addresses()
    {
        const std::size_t earlier_peers = peers().peer_count();
        const std::size_t before = private_bytes();
        ASSERT_FALSE(job_.select().report);
        EXPECT_LE(show("addresses, a process and rank", before, private_bytes(), ranks), goal);
        EXPECT_LE(show("addresses, at the peak", before, job_.peak_private_bytes, ranks), 4 * goal);
        show("addresses, a host and rank", 0, job_.table_bytes, ranks);
        EXPECT_LE(peers().peer_count() - earlier_peers, ranks_per_host); // with one for the probe, but not us
    }

    void measure_windows()
    {
        constexpr int windows = 8;
        const std::size_t before = private_bytes();
        for (int index = 0; index < windows; ++index) {
            contact_barrier_partners(job_.create_window());
        }
        EXPECT_LE(show("window, a process and rank", before, private_bytes(), windows * ranks), goal);
        show("window, a host and rank", 0, job_.table_bytes, ranks);
    }

    // At worst a contact is alone on its page of both arrays of pointers.
    void measure_contacts()
    {
        constexpr int contacts = 100;
        Window &window = job_.create_window();
        const std::size_t before = private_bytes();
        for (int index = 1; index <= contacts; ++index) {
            open_epoch_to(window, index * (ranks / contacts) - 1);
        }
        EXPECT_LE(show("scattered contact", before, private_bytes(), contacts), 2 * getpagesize() + 4096);
    }

private:
    // UCX's memory for its first endpoints is not the job's.
    Selection warm_up_ = MadeUpJob{{4, 2}}.select();
    MadeUpJob job_{{ranks, ranks_per_host, GetParam()}};
};

TEST_P(HundredThousandRanks, CostAProcessFourBytesEach)
{
    ASSERT_NO_FATAL_FAILURE(measure_addresses());
    measure_windows();
    measure_contacts();
}

INSTANTIATE_TEST_SUITE_P(Scale, HundredThousandRanks, testing::Values(0, 77));

TEST(HostTables, OutlastTheirKeeper)
{
    MadeUpJob job{{3000, 4, 2}};
    ASSERT_FALSE(job.select().report);
    expect_all_ranks(job, job.create_window());
}

TEST(HostTables, AreCopiedIfTheKeeperHasNoneToShare)
{
    MadeUpJob job{{.ranks = 3000, .ranks_per_host = 4, .own_rank = 2, .keeper_shares = false}};
    ASSERT_FALSE(job.select().report);
    expect_all_ranks(job, job.create_window());
}

TEST(HostTables, CostASmallWindowNoCollective)
{
    MadeUpJob job{{.ranks = 4, .ranks_per_host = 2, .wants_host_tables = false}};
    ASSERT_FALSE(job.select().report);
    job.collectives = 0;
    const Window &window = job.create_window();
    EXPECT_EQ(job.collectives, window.entry(0).key_size <= 48 ? 1 : 2);
    expect_all_ranks(job, window);
}

TEST(ListedPeers, AreMadeOnlyAtFirstContact)
{
    MadeUpJob job{{100, 4}};
    ASSERT_FALSE(job.select().report);
    const std::size_t made = peers().peer_count();
    job.collectives = 0;
    ASSERT_FALSE(job.select().report);
    EXPECT_EQ(job.collectives, 1);
    Window &window = job.create_window();
    EXPECT_FALSE(window.describe_protocols().empty());
    EXPECT_EQ(peers().peer_count(), made);
    open_epoch_to(window, 50);
    EXPECT_EQ(peers().peer_count(), made + 1);
}

TEST(ListedPeers, AreFoundUnreachableInEachSelection)
{
    MadeUpJob job{{100, 4}};
    job.plan.alter = [](int rank, PeerAddress &address) { address.reaches_other_hosts = rank != 70; };
    for (int attempt = 0; attempt < 2; ++attempt) {
        const ErrorReport report = job.select().report.value_or(ErrorReport{});
        EXPECT_EQ(report.reason.cause, Cause::unreachable);
        EXPECT_TRUE(report.reason.step.starts_with("connecting to rank 70 ")) << report.reason.step;
    }
}

TEST(ListedPeers, MustHaveWholeAddresses)
{
    MadeUpJob job{{100, 4}};
    job.plan.alter = [](int rank, PeerAddress &address) {
        address.queues.resize(rank == 70 ? 0 : address.queues.size());
    };
    EXPECT_EQ(job.select().report.value_or(ErrorReport{}).reason.cause, Cause::wire_mismatch);
}

TEST(ListedPeers, ReplaceAnEarlierIncarnation)
{
    MadeUpJob job{{100, 4}};
    ASSERT_FALSE(job.select().report);
    const std::uint32_t first = peers().find(job.process(50))->incarnation;
    job.plan.ranks = 101; // an unknown peer, so that the addresses are exchanged again
    job.plan.alter = [](int rank, PeerAddress &address) { address.incarnation += rank != 0 ? 1 : 0; };
    ASSERT_FALSE(job.select().report);
    for (const int rank : {1, 50, 60}) {
        EXPECT_EQ(peers().find(job.process(rank))->incarnation, first + 1) << rank;
    }
}

} // namespace
} // namespace nbx::osc::test
