// Two ranks on one host, with mpi_yield_when_idle off, so that one can run far ahead while the other is
// interrupted.
#include "harness/epoch.hpp"
#include "harness/interruptions.hpp"

#include <gtest/gtest.h>

namespace nbx::test {
namespace {

// The first fence's signal travels in a batch. The second's is a store, which can closely follow the ack.
TEST(HurriedFence, NeverEndsBeforeItsPut)
{
    const Window window{Flavour::create, sizeof(int)};
    const auto interruptions = window.rank() == 1 ? std::make_unique<Interruptions>() : nullptr;
    const double end = MPI_Wtime() + 0.5;
    int early = 0;
    MPI_Win_fence(0, window.get());
    for (int round = 1, sent = 1; sent > 0; ++round) {
        sent = MPI_Wtime() < end ? round : -round;
        if (window.rank() == 0) {
            MPI_Put(&sent, 1, MPI_INT, 1, 0, 1, MPI_INT, window.get());
        }
        MPI_Win_fence(0, window.get());
        if (window.rank() == 1) {
            sent = window.local<int>()[0];
            early += std::abs(sent) == round ? 0 : 1;
        }
        MPI_Win_fence(0, window.get());
    }
    EXPECT_EQ(early, 0);
}

} // namespace
} // namespace nbx::test
