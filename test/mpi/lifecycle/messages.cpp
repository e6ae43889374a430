// Point-to-point tests that start and end MPI themselves. Each needs a job of its own.
#include "p2p/fixture.hpp"

#include "harness/between_sessions.h"
#include "lifecycle/jobs.hpp"

#include <filesystem>
#include <fstream>
#include <thread>

namespace nbx::test {
namespace {

TEST(MessageLifecycle, OneProcess)
{
    MPI_Init(nullptr, nullptr);
    expect_messages_flow(MPI_COMM_WORLD);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// With async_mpi_init, no fence holds a quick rank back until a slow one has made MPI_COMM_WORLD.
TEST(MessageLifecycle, RightAfterInitAndRightBeforeFinalize)
{
    MPI_Init(nullptr, nullptr);
    expect_messages_flow(MPI_COMM_WORLD);
    static const Ints numbers = counting_from(0, 200);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        std::vector<MPI_Request> sends(numbers.size());
        for (const int &number : numbers) {
            MPI_Isend(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &sends[number]);
        }
        finish_all(sends);
    } else if (rank_in(MPI_COMM_WORLD) == 1) {
        Ints got(numbers.size(), -1);
        for (int &number : got) {
            MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        EXPECT_EQ(difference(got, numbers), "");
    }
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// MPI_Finalize has to detach the buffer, and so to deliver what is in it.
TEST(MessageLifecycle, FinalizeDeliversBufferedSends)
{
    MPI_Init(nullptr, nullptr);
    static Bytes room(2 * mib);
    MPI_Buffer_attach(room.data(), static_cast<int>(room.size()));
    for (const int size : size_classes) {
        if (rank_in(MPI_COMM_WORLD) == 0) {
            send(bytes(size), size, {1, 0, MPI_COMM_WORLD}, Mode::buffered);
        } else if (rank_in(MPI_COMM_WORLD) == 1) {
            expect_message({0, 0, MPI_COMM_WORLD}, size, size);
        }
    }
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// Parents and children have the same ranks in their own worlds.
TEST(MessageLifecycle, Spawn)
{
    MPI_Init(nullptr, nullptr);
    MPI_Comm other_job = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other_job);
    const bool is_child = other_job != MPI_COMM_NULL;
    for (int generation = 0; generation < (is_child ? 1 : 2); ++generation) {
        expect_messages_flow(MPI_COMM_WORLD);
        if (!is_child) {
            other_job = spawn_two_children();
        }
        expect_messages_flow(other_job);
        MPI_Comm both = MPI_COMM_NULL;
        MPI_Intercomm_merge(other_job, is_child ? 1 : 0, &both);
        expect_messages_flow(both);
        MPI_Comm_free(&both);
        MPI_Comm_disconnect(&other_job);
    }
    expect_messages_flow(MPI_COMM_WORLD);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// The shared heaps that this process has mapped, and its open files.
std::pair<int, std::ptrdiff_t> resources_held()
{
    int heaps = 0;
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
        heaps += line.find("memfd:") != std::string::npos ? 1 : 0;
    }
    return {heaps, std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {})};
}

// A put to ourselves could make UCX open a TCP connection that has nothing to do with the other job.
void put_to_the_others_in_a_window(MPI_Comm jobs, bool is_child)
{
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(jobs, is_child ? 1 : 0, &merged);
    std::array<int, 4> ranks{};
    const int rank = rank_in(merged);
    ranks.at(rank) = rank;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(ranks.data(), sizeof ranks, sizeof rank, MPI_INFO_NULL, merged, &window);
    MPI_Win_fence(0, window);
    for (int step = 1; step < 4; ++step) {
        MPI_Put(&rank, 1, MPI_INT, (rank + step) % 4, rank, 1, MPI_INT, window);
    }
    MPI_Win_fence(0, window);
    EXPECT_EQ(ranks, (std::array{0, 1, 2, 3}));
    MPI_Win_free(&window);
    MPI_Comm_free(&merged);
}

void expect_release_at_disconnect(bool shares_window)
{
    MPI_Init(nullptr, nullptr);
    MPI_Comm other_job = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other_job);
    const bool is_child = other_job != MPI_COMM_NULL;
    expect_messages_flow(MPI_COMM_WORLD);
    const auto before = resources_held();
    if (!is_child) {
        other_job = spawn_two_children();
    }
    expect_messages_flow(other_job);
    EXPECT_TRUE(is_child || resources_held() > before);
    if (shares_window) {
        put_to_the_others_in_a_window(other_job, is_child);
    }
    MPI_Comm_disconnect(&other_job);
    // UCX closes an endpoint as it makes progress.
    for (int tries = 0; !is_child && tries < 2000 && resources_held() > before; ++tries) {
        is_waiting({MPI_ANY_SOURCE, 0, MPI_COMM_WORLD});
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
    EXPECT_TRUE(is_child || resources_held() <= before)
        << testing::PrintToString(std::pair{before, resources_held()});
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

TEST(NbxDisconnect, ReleasesTheOtherJob)
{
    expect_release_at_disconnect(false);
}

TEST(NbxDisconnect, ReleasesAJobThatSharedAWindow)
{
    expect_release_at_disconnect(true);
}

#ifdef MPI_SESSION_NULL
void use_and_free(MPI_Comm comm)
{
    expect_messages_flow(comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
}

// Rank 0 holds more communicators than the others, so that the ranks number the next one differently.
void use_derived_communicators(const Session &session, MPI_Comm parent)
{
    MPI_Comm extra = rank_in(parent) == 0 ? session.communicator("nbx.extra", "mpi://SELF") : MPI_COMM_NULL;
    use_and_free(session.communicator("nbx.uneven"));
    for (int round = 0; round < 3; ++round) {
        std::array<MPI_Comm, 2> derived{};
        MPI_Comm_dup(parent, &derived.front());
        MPI_Comm_split(parent, rank_in(parent) % 2, -rank_in(parent), &derived.back());
        use_and_free(derived.back());
        use_and_free(derived.front());
    }
    if (extra != MPI_COMM_NULL) {
        use_and_free(extra);
    }
}

MPI_Comm between_even_and_odd(const Session &session, int rank, int ranks)
{
    MPI_Group everyone = session.group();
    std::array<MPI_Group, 2> sides{};
    for (const int parity : {0, 1}) {
        int range[1][3] = {{parity, ranks - 1, 2}};
        MPI_Group_range_incl(everyone, 1, range, &sides.at(parity));
    }
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Intercomm_create_from_groups(sides.at(rank % 2), 0, sides.at(1 - rank % 2), 0, "nbx.inter",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    for (MPI_Group group : {everyone, sides[0], sides[1]}) {
        MPI_Group_free(&group);
    }
    return inter;
}

TEST(MessageSessions, WithNoWorld)
{
    const Session session;
    MPI_Comm comm = session.communicator("nbx.all");
    expect_messages_flow(comm);
    use_derived_communicators(session, comm);
    use_and_free(between_even_and_odd(session, rank_in(comm), size_of(comm)));
    use_and_free(comm);
}

// Each rank in turn ends its session after the others have left.
TEST(MessageSessions, OneAfterAnother)
{
    for (int late_rank = 0; late_rank < 3; ++late_rank) {
        {
            const Session session;
            MPI_Comm comm = session.communicator("nbx.round." + std::to_string(late_rank));
            const bool is_late = rank_in(comm) == late_rank;
            use_and_free(comm);
            std::this_thread::sleep_for(std::chrono::milliseconds{is_late ? 100 : 0});
        }
        await_others_between_sessions();
    }
}

TEST(MessageSessions, BesideEachOtherAndTheWorld)
{
    MPI_Init(nullptr, nullptr);
    {
        const Session outer;
        MPI_Comm comm = outer.communicator("nbx.outer");
        {
            const Session inner;
            use_and_free(inner.communicator("nbx.inner"));
        }
        expect_messages_flow(MPI_COMM_WORLD);
        use_and_free(comm);
    }
    expect_messages_flow(MPI_COMM_WORLD);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}
#else
TEST(MessageSessions, AreMissing)
{
    GTEST_SKIP() << "this Open MPI has no Sessions";
}
#endif

} // namespace
} // namespace nbx::test
