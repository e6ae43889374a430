// Info keys: the defaults that a window reports, and windows that rely on the hints they were given.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/model.hpp"

namespace nbx::test {
namespace {

std::string reported(const Window &window, const std::string &key)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win_get_info(window.get(), &info);
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    MPI_Info_get(info, key.c_str(), MPI_MAX_INFO_VAL, value.data(), &found);
    MPI_Info_free(&info);
    return found != 0 ? value.data() : "(absent)";
}

void expect_reported(const Window &window, const Hints &hints)
{
    for (const auto &[key, value] : hints) {
        EXPECT_EQ(reported(window, key), value) << key;
    }
}

FLAVOUR_SUITE(InfoKeys);

TEST_P(InfoKeys, HaveTheStandardsDefaults)
{
    const Window window{flavour(), 8};
    expect_reported(window, {{"no_locks", "false"},
                             {"accumulate_ordering", "rar,raw,war,waw"},
                             {"accumulate_ops", "same_op_no_op"},
                             {"same_size", "false"},
                             {"same_disp_unit", "false"},
                             {"acc_single_intrinsic", "false"}});
    if (flavour() == Flavour::shared) {
        EXPECT_EQ(reported(window, "alloc_shared_noncontig"), "false");
    }
}

TEST_P(InfoKeys, AreReportedAsGiven)
{
    Hints hints{{"no_locks", "true"},  {"accumulate_ordering", "none"}, {"accumulate_ops", "same_op"},
                {"same_size", "true"}, {"same_disp_unit", "true"},      {"acc_single_intrinsic", "true"}};
    if (flavour() == Flavour::shared) {
        hints.emplace_back("alloc_shared_noncontig", "true");
    }
    if (flavour() == Flavour::shared || flavour() == Flavour::allocate) {
        hints.emplace_back("mpi_minimum_memory_alignment", "8192");
    }
    expect_reported(Window{flavour(), 8, {.hints = hints}}, hints);
}

TEST(SharedInfoKeys, ThePermissionToLieApartMayBeWithdrawn)
{
    const Window window{Flavour::shared, 8, {.hints = {{"alloc_shared_noncontig", "true"}}}};
    MPI_Win_set_info(window.get(), Info{{{"alloc_shared_noncontig", "false"}}}.get());
    expect_reported(window, {{"alloc_shared_noncontig", "false"}});
}

TEST_P(InfoKeys, SettingOneLeavesTheOthers)
{
    const Window window{flavour(), 8, {.hints = {{"accumulate_ops", "same_op"}}}};
    MPI_Win_set_info(window.get(), Info{{{"accumulate_ordering", "rar,waw"}}}.get());
    expect_reported(
        window, {{"accumulate_ordering", "rar,waw"}, {"accumulate_ops", "same_op"}, {"no_locks", "false"}});
}

TEST_P(InfoKeys, BelongToOneWindow)
{
    const Window untouched{flavour(), 8};
    {
        const Window freed{flavour(), 8};
        MPI_Win_set_info(freed.get(), Info{{{"accumulate_ops", "same_op"}}}.get());
    }
    MPI_Win_set_info(untouched.get(), Info{{{"accumulate_ordering", "none"}}}.get());
    expect_reported(untouched, {{"accumulate_ordering", "none"}, {"accumulate_ops", "same_op_no_op"}});
    expect_reported(Window{flavour(), 8},
                    {{"accumulate_ordering", "rar,raw,war,waw"}, {"accumulate_ops", "same_op_no_op"}});
}

TEST_P(InfoKeys, AWindowWithoutLocksStillHasActiveEpochs)
{
    const Window window{flavour(), sizeof(int), {.hints = {{"no_locks", "true"}}}};
    const int target = window.right();
    const int five = 5;
    for (const Sync sync : {Sync::asserted_fence, Sync::pscw}) {
        const Epoch epoch{window, sync};
        MPI_Accumulate(&five, 1, MPI_INT, target, window.at(target), 1, MPI_INT, MPI_SUM, window.get());
    }
    EXPECT_EQ(window.local<int>()[0], 10);
}

TEST_P(InfoKeys, RelaxedAndUnknownOnesChangeNoResult)
{
    const Hints hints{{"accumulate_ordering", "none"},
                      {"accumulate_ops", "same_op"},
                      {"same_size", "true"},
                      {"same_disp_unit", "true"},
                      {"no_such_key", "anything"}};
    const Window window{flavour(), 20000 * sizeof(Word), {.hints = hints}};
    Model model{window};
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int origin = 0; origin < window.ranks(); ++origin) {
            for (const int words : {20000, 1, 300}) {
                model.perform(
                    origin, 0,
                    {.call = Call::accumulate, .target_layout = {words, MPI_UINT32_T}, .op = MPI_SUM});
            }
        }
    }
    model.check_after_epoch();
}

} // namespace
} // namespace nbx::test
