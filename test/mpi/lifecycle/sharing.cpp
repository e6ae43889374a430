// What pml/nbx and osc/nbx ask of UCX together. The program defines these functions itself, so the dynamic
// linker binds nbx's calls to them. Run it with no shortcuts, so that every peer needs an endpoint, and with
// no progress thread, whose wake-up worker takes one more.
#include "harness/epoch.hpp"
#include "harness/libucp.hpp"
#include "p2p/fixture.hpp"

#include <ucp/api/ucp.h>

#include <atomic>
#include <set>

#include <dlfcn.h>

using nbx::test::in_libucp;

namespace {

std::atomic<int> contexts;
std::atomic<int> workers;
std::atomic<int> endpoints;
std::atomic<int> modex_lookups;
thread_local std::set<ucp_worker_h> connected_workers;

} // namespace

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    ++contexts;
    return in_libucp<decltype(ucp_init_version)>("ucp_init_version")(api_major_version, api_minor_version,
                                                                     params, config, context_p);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    ++workers;
    return in_libucp<decltype(ucp_worker_create)>("ucp_worker_create")(context, params, worker_p);
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
    ++endpoints;
    connected_workers.insert(worker);
    return in_libucp<decltype(ucp_ep_create)>("ucp_ep_create")(worker, params, ep_p);
}

// Every lookup of nbx in PMIx goes through this function of common/nbx.
extern "C" void *nbx_modex_get(const char *key, std::uint64_t process, int timeout_seconds, std::size_t *size)
{
    ++modex_lookups;
    void *pml = dlopen("mca_pml_nbx.so", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<decltype(&nbx_modex_get)>(dlsym(pml, "nbx_modex_get"))(key, process,
                                                                                   timeout_seconds, size);
}

namespace nbx::test {
namespace {

void message_every_peer(int rank, int ranks)
{
    for (int step = 1; step < ranks; ++step) {
        const int source = (rank + ranks - step) % ranks;
        Buffer buffer{100'000, 1};
        MPI_Request request = start_send(buffer, {(rank + step) % ranks, 0, MPI_COMM_WORLD});
        expect_message({source, 0, MPI_COMM_WORLD}, buffer.count(), 1);
        finish(request);
    }
}

void put_to_every_peer(int rank, int ranks)
{
    const Window window{Flavour::create, ranks * sizeof(int)};
    window.local<int>()[rank] = rank;
    {
        const Epoch epoch{window, Sync::fence};
        for (int step = 1; step < ranks; ++step) {
            const int target = (rank + step) % ranks;
            MPI_Put(&rank, 1, MPI_INT, target, window.at(target, rank * sizeof(int)), 1, MPI_INT,
                    window.get());
        }
    }
    EXPECT_EQ(window.load<int>(), counting_from(0, ranks));
}

TEST(NbxSharing, OneContextAndOneEndpointForEachPeer)
{
    MPI_Init(nullptr, nullptr);
    EXPECT_LE(endpoints, 1) << "only the probe of the right-hand neighbour connects this early";
    const int rank = rank_in(MPI_COMM_WORLD);
    const int ranks = size_of(MPI_COMM_WORLD);
    message_every_peer(rank, ranks);
    EXPECT_EQ(endpoints, ranks - 1);
    put_to_every_peer(rank, ranks);
    expect_messages_flow(Comm::split(MPI_COMM_WORLD, 0, -rank).get());
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
    EXPECT_EQ(contexts, 1);
    EXPECT_EQ(workers, 1);
    EXPECT_EQ(endpoints, ranks - 1);
}

// Run this with three workers.
TEST(NbxSharing, CommunicatorsTakeTheWorkersInTurn)
{
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    {
        const std::array comms{Comm::split(MPI_COMM_WORLD, 0, 0), Comm::split(MPI_COMM_WORLD, 0, 0),
                               Comm::split(MPI_COMM_WORLD, 0, 0)};
        for (const Comm &comm : comms) {
            expect_messages_flow(comm.get());
        }
    }
    EXPECT_EQ(connected_workers.size(), 3U);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// It answers while it holds the worker, so a lookup there would block its other threads. MPI_Init has made
// each rank meet only the next one.
TEST(NbxSharing, AReceiverAsksPmixNothing)
{
    MPI_Init(nullptr, nullptr);
    const int before = modex_lookups;
    if (rank_in(MPI_COMM_WORLD) == 0) {
        send(bytes(100'000), 1, {2, 0, MPI_COMM_WORLD}, Mode::synchronous);
        EXPECT_GT(modex_lookups, before);
    } else if (rank_in(MPI_COMM_WORLD) == 2) {
        expect_message({0, 0, MPI_COMM_WORLD}, 100'000, 1);
        EXPECT_EQ(modex_lookups, before);
    }
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

} // namespace
} // namespace nbx::test
