// The parts of the profile that need no MPI.
#include "ompi/mca/osc/nbx/check/profile/advice.hpp"
#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <gtest/gtest.h>

namespace nbx::osc::check {
namespace {

constexpr std::uint64_t second = 1'000'000'000;

Profile job_with(const WindowFigures &figures, std::size_t ranks = 4)
{
    return {ranks, ranks, 10 * second, {{{"w", ""}, figures}}};
}

std::string codes_for(const WindowFigures &figures)
{
    std::vector<std::string> codes;
    for (const Advice &advice : advice_for(job_with(figures))) {
        codes.emplace_back(advice.code);
    }
    return join(codes, " ");
}

TEST(Quoting, KeepsTextAndEscapesTheRest)
{
    const std::string name = "\xc3\xa9\xf0\x9f\x98\x80<\"\\\n\xc2\x9b\xff\xed\xa0\x80\xc3";
    EXPECT_EQ(printable(name), "é😀<\"\\\\x0a\\x9b\\xff\\xed\\xa0\\x80\\xc3");
    EXPECT_EQ(json_string(name), R"("é😀<\u0022\u005c\u000a\u009b\ufffd\ufffd\ufffd\ufffd\ufffd")");
    EXPECT_EQ(html_text("<a href='x'>&\n"), "&#x3c;a href=&#x27;x&#x27;&#x3e;&#x26;\\x0a");
}

TEST(Advice, HasNothingForFewLargeOperations)
{
    WindowFigures figures;
    figures.tallies.calls[NBX_CALL_PUT] = {.count = 400, .bytes = 400 << 20, .nanoseconds = second};
    figures.tallies.epochs = 100;
    figures.fence_nanoseconds = {{0, second}, {1, 2 * second}};
    EXPECT_EQ(codes_for(figures), "");
}

TEST(Advice, NamesEachPattern)
{
    EXPECT_EQ(codes_for({{.epochs = 2000, .tiny_epochs = 1900}, {}, {}}), "tiny-epochs");
    EXPECT_EQ(codes_for({{.busy_flushes = 2000, .lone_flushes = 1900}, {}, {}}), "lone-flushes");
    EXPECT_EQ(codes_for({{.private_operations = 2000}, {}, {}}), "private-memory");
    EXPECT_EQ(codes_for({{.windows = 200}, {}, {}}), "short-lived-windows");
    EXPECT_EQ(codes_for({{}, {}, {{0, 5 * second}, {1, second}}}), "late-rank");
    WindowFigures figures;
    figures.tallies.calls[NBX_CALL_LOCK] = {.count = 100, .nanoseconds = 20 * second};
    EXPECT_EQ(codes_for(figures), "lock-waits");
    figures.tallies = {};
    figures.tallies.calls[NBX_CALL_GET] = {.count = 3000, .sizes = {3000}};
    EXPECT_EQ(codes_for(figures), "small-operations");
    figures.tallies.calls[NBX_CALL_GET].sizes = {};
    figures.traffic = {{{1, 0}, {1000, 0}}, {{2, 0}, {1000, 0}}, {{3, 0}, {1000, 0}}};
    EXPECT_EQ(codes_for(figures), "hot-target");
}

TEST(Profile, AddsUpRanksAndRefusesACutReport)
{
    const Blob packed = job_with({{.epochs = 3}, {{{0, 3}, {1, 8}}}, {}}).pack();
    Profile sum{4, 0, 0, {}};
    ASSERT_TRUE(sum.merge(packed) && sum.merge(packed));
    EXPECT_EQ(sum.windows.at({"w", ""}).tallies.epochs, 6);
    EXPECT_EQ(sum.traffic().at({0, 3}).bytes, 16);
    EXPECT_FALSE(sum.merge(Bytes{packed}.first(packed.size() - 1)));
    EXPECT_FALSE((Profile{3, 0, 0, {}}.merge(packed)));
    EXPECT_TRUE(mentions(as_summary(sum), "Only 2 of the ranks"));
}

TEST(Profile, BoundsTheNumberOfNames)
{
    Profile profile;
    for (int window = 0; window < 1000; ++window) {
        profile.add({text(window), ""}, {{.windows = 1}, {}, {}});
    }
    EXPECT_EQ(profile.windows.at({}).tallies.windows, 1000 - Profile::max_labels);
}

TEST(Profile, GroupsTheRanksOfALargeJobInTheMap)
{
    const std::string page = as_page(job_with({{}, {{{0, 999}, {1, 8}}, {{15, 992}, {2, 8}}}, {}}, 1000));
    EXPECT_TRUE(mentions(page, "ranks 0-15 to ranks 992-999: 3 operations, 16 bytes"));
}

} // namespace
} // namespace nbx::osc::check
