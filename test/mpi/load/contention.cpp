// Many ranks on one lock.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"

namespace nbx::test {
namespace {

FLAVOUR_SUITE(Crowd);

// Nobody stops fighting for the lock until everybody has had all their turns, so one starved rank is a hang.
TEST_P(Crowd, EveryRankGetsItsTurns)
{
    constexpr int turns = 5;
    const Window window{flavour(), sizeof(int)};
    const Cell taken{window, 0};
    const int all_turns = turns * window.ranks();
    for (int attempt = 0, mine = 0, seen = 0; seen < all_turns; ++attempt) {
        const bool writes = (attempt + window.rank()) % 3 != 0;
        const Epoch epoch{window, writes ? Sync::exclusive_lock : Sync::shared_lock, {0}, {}};
        seen = taken.get();
        if (writes && mine < turns) {
            taken.put(seen + 1);
            ++mine;
        }
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 ? all_turns : 0});
}

} // namespace
} // namespace nbx::test
