// SPDX-License-Identifier: BSD-3-Clause
// The parts of start-up that are pure functions. test/startup runs the whole.
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/config/parameters.hpp"
#include "opal/mca/common/nbx/report/error_report.hpp"
#include "opal/mca/common/nbx/runtime/priority.hpp"
#include "opal/mca/common/nbx/ucx/precautions.hpp"
#include "opal/mca/common/nbx/ucx/settings.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <gtest/gtest.h>

namespace nbx {
namespace {

const std::vector<Transport> laptop{{"self", "memory"}, {"tcp", "lo"}, {"tcp", "eth0"}};
const std::vector<Transport> cluster{{"tcp", "ib0"}, {"rc_mlx5", "mlx5_0:1"}};

TEST(Wording, NamesRanksInRuns)
{
    EXPECT_EQ(name_ranks(std::vector{1}), "rank 1");
    EXPECT_EQ(name_ranks(std::vector{0, 1, 2, 3, 7}), "ranks 0-3, 7");
    EXPECT_EQ(name_ranks(std::vector{0, 2, 4, 6, 8, 10, 12, 14, 16, 17}),
              "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 2 more");
}

TEST(Wording, NamesSizesAndWrapsLines)
{
    EXPECT_EQ(name_size(1023), "1023 bytes");
    EXPECT_EQ(name_size(3 << 19), "1.5 MiB");
    EXPECT_EQ(name_size(UINT64_MAX), "16 EiB");
    EXPECT_EQ(wrap("aa bb cc unbreakable d", 2, 7), "aa bb\n  cc\n  unbreakable\n  d");
}

TEST(Spelling, ReadsListsAndTruths)
{
    EXPECT_EQ(items_of(" 'a, b';c,\n"), (Names{"a", "b", "c"}));
    EXPECT_TRUE(items_of(" , ").empty());
    EXPECT_EQ(truth_of(" True"), true);
    EXPECT_EQ(truth_of("OFF"), false);
    EXPECT_EQ(truth_of("yes no"), std::nullopt);
}

TEST(Spelling, SuggestsOnlyWhatIsClose)
{
    EXPECT_EQ(nearest("tpc", known_transport_names()), "tcp");
    EXPECT_EQ(nearest("RC_MLX", known_transport_names()), "rc_mlx5");
    EXPECT_EQ(nearest("ethernet", known_transport_names()), std::nullopt);
    EXPECT_EQ(nearest("DIR", Names{"TLS"}), std::nullopt);
}

TEST(TransportList, IsCleanedForUcx)
{
    EXPECT_EQ(TransportList::parse("TCP, Self,").text(), "tcp,self");
    EXPECT_EQ(TransportList::parse(" ^ib, ^cuda").text(), "^ib,cuda");
    EXPECT_EQ(TransportList::parse("all,tcp").text(), "all");
    EXPECT_EQ(TransportList::parse("^").text(), "all");
}

std::string transports_left(const char *typed, bool may_attach)
{
    return precautions_for(TransportList::parse(typed), may_attach).transports;
}

TEST(Precautions, LeaveOutCmaWhereItWouldFail)
{
    EXPECT_EQ(transports_left("^posix", false), "^posix,cma");
    EXPECT_EQ(transports_left("^posix", true), "");
    EXPECT_EQ(transports_left("^ib", false), "^ib,cma,posix");
    EXPECT_EQ(transports_left("tcp,self", false), "");
}

TEST(Precautions, LeaveOutPosixOnlyForSysv)
{
    EXPECT_EQ(transports_left("all", true), "^posix");
    EXPECT_EQ(transports_left("rc,mm", true), "rc,sysv,xpmem");
    EXPECT_EQ(transports_left("posix,self", true), "");
    EXPECT_EQ(transports_left("^sysv", true), "");
}

TEST(UcxSettings, ValuesAreTidiedToTheirSyntax)
{
    EXPECT_EQ(tidy_value("True", "<y|n>"), "y");
    EXPECT_EQ(tidy_value("False", "<on|off|auto>"), "off");
    EXPECT_EQ(tidy_value("8 KB", "comma-separated list of: <number>[b|kb]"), "8kb");
    EXPECT_EQ(tidy_value("A, B,", "comma-separated list of: [a|b]"), "a,b");
    EXPECT_EQ(tidy_value(" ", "integer"), std::nullopt);
}

TEST(UcxSettings, RejectionsAreParsed)
{
    const auto rejection =
        parse_rejection("Invalid value for NODELAY: 'it's'. Expected: <y|n>").value_or(Rejection{});
    EXPECT_EQ(rejection.field, "NODELAY");
    EXPECT_EQ(rejection.value, "it's");
    EXPECT_EQ(rejection.syntax, "<y|n>");
    EXPECT_FALSE(parse_rejection("Invalid allocation method: attic"));
}

TEST(UcxSettings, TheUsersValuesComeBack)
{
    Overrides typed;
    typed.set("UCX_TLS", "TCP,");
    typed.set("UCX_RNDV_THRESH", "");
    typed.set("NBX_TEST_LAST", "1");
    const auto place_of_last = [] {
        char **entry = environ;
        while (!std::string_view{*entry}.starts_with("NBX_TEST_LAST=")) {
            ++entry;
        }
        return entry;
    };
    char **const where = place_of_last();
    {
        const UcxSettings settings;
        EXPECT_EQ(place_of_last(), where) << "another thread's getenv could miss an entry that moves";
        EXPECT_STREQ(std::getenv("UCX_TLS"), "tcp");
        EXPECT_EQ(std::getenv("UCX_RNDV_THRESH"), nullptr);
    }
    EXPECT_STREQ(std::getenv("UCX_TLS"), "TCP,");
    EXPECT_STREQ(std::getenv("UCX_RNDV_THRESH"), "");
}

TEST(Parameters, AreCleanedOrHidden)
{
    const std::array known{nbx_parameter_t{"flag", NBX_PARAMETER_BOOL, 0, nullptr, ""},
                           nbx_parameter_t{"number", NBX_PARAMETER_INT, 0, nullptr, ""}};
    Overrides environment;
    environment.set("OMPI_MCA_osc_nbx_flag", "True ");
    environment.set("OMPI_MCA_osc_nbx_number", "99999999999");
    EXPECT_TRUE(tidy_parameters({nullptr, "osc", known.data(), known.size(), ""}, environment));
    EXPECT_STREQ(std::getenv("OMPI_MCA_osc_nbx_flag"), "1");
    EXPECT_EQ(std::getenv("OMPI_MCA_osc_nbx_number"), nullptr);
}

// Empty if it is refused.
std::string size_as_read(const char *typed)
{
    const nbx_parameter_t size{"size", NBX_PARAMETER_SIZE, 0, nullptr, ""};
    Overrides environment;
    environment.set("OMPI_MCA_osc_nbx_size", typed);
    const bool is_refused = tidy_parameters({nullptr, "osc", &size, 1, ""}, environment).has_value();
    const auto clean = value_of_variable("OMPI_MCA_osc_nbx_size");
    EXPECT_EQ(is_refused, !clean) << typed;
    return clean.value_or("");
}

TEST(Parameters, TakeSizesAsPeopleWriteThem)
{
    for (const char *typed : {"65536", "64K", "64k", "64kb", " 64 KiB ", "'64K'", "0x10000", "65536 bytes"}) {
        EXPECT_EQ(size_as_read(typed), "65536") << typed;
    }
    EXPECT_EQ(size_as_read("0"), "0");
    EXPECT_EQ(size_as_read("3G"), "3221225472");
    for (const char *typed : {"inf", "INF", "99999999999999999999", "99999999999G"}) {
        EXPECT_EQ(size_as_read(typed), std::to_string(INT64_MAX)) << typed;
    }
    for (const char *typed : {"-1", "1.5M", "1,024", "64Q", "K", "true"}) {
        EXPECT_EQ(size_as_read(typed), "") << typed;
    }
}

TEST(NativeAtomics, NeedAnMlx5TransportThatSuitsTheJob)
{
    EXPECT_FALSE(offers_native_atomics(laptop, 2));
    EXPECT_FALSE(
        offers_native_atomics(std::vector<Transport>{{"rc_verbs", "rxe0:1"}, {"ud_mlx5", "mlx5_0:1"}}, 2));
    EXPECT_TRUE(offers_native_atomics(cluster, 256));
    EXPECT_FALSE(offers_native_atomics(cluster, 257));
    EXPECT_TRUE(offers_native_atomics(std::vector<Transport>{{"dc_mlx5", "mlx5_0:1"}}, 100'000));
}

TEST(Priority, FollowsTheTable)
{
    EXPECT_EQ(priority_of(laptop, "").value, 110);
    EXPECT_EQ(priority_of(cluster, "").value, 120);
    EXPECT_EQ(priority_of(cluster, "Omni-Path").value, 4);
    EXPECT_EQ(priority_of(cluster, "Omni-Path", {.priority = 7}).value, 7);
    EXPECT_FALSE(check_allowed(cluster, {.tls = "^tcp"}));
    EXPECT_TRUE(check_allowed(laptop, {.tls = "^tcp,self"}));
}

TEST(ErrorReport, GroupsRanksByCause)
{
    const Reason absent{Cause::no_transport, "step", "words", "UCX_TLS=rc"};
    const std::vector rank_errors{pack_rank_error("a", {}), pack_rank_error("a", absent),
                                  pack_rank_error("b", absent),
                                  pack_rank_error("b", Reason{Cause::out_of_memory, {}, {}})};
    const ErrorReport report = merge_rank_errors(rank_errors).value_or(ErrorReport{});
    EXPECT_EQ(report.where.name(), "ranks 1-2 on a, b");
    EXPECT_TRUE(mentions(explain("nbx", report), "something else is wrong for rank 3 on b"));
    EXPECT_FALSE(merge_rank_errors(std::span{rank_errors}.first(1)));
}

TEST(Limits, AreBlamedForTheirSymptoms)
{
    const Reason blamed = blame_limit({Cause::ucx_failed, {}, "socket create failed: Too many open files"});
    EXPECT_EQ(blamed.cause, Cause::descriptor_limit);
    EXPECT_TRUE(blamed.setting.starts_with("ulimit -n "));
    EXPECT_EQ(blame_limit({Cause::registration_failed, {}, "Invalid parameter"}).cause,
              Cause::registration_failed);
}

} // namespace
} // namespace nbx
