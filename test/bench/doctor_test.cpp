// SPDX-License-Identifier: BSD-3-Clause
// How nbx-bench finds the doctor's report in what a launcher prints.
#include "ompi/tools/nbx-bench/driver/doctor.hpp"

#include <gtest/gtest.h>

namespace nbx::bench {
namespace {

constexpr std::string_view report = R"({
  "can_serve": true,
  "findings": [
    {"value": "rank 0:   slow", "ranks": [10]}]
})";

TEST(DoctorReport, IsFoundAmongOtherOutput)
{
    const Words lines{"Welcome {",
                      "{",
                      R"(  "can_serve": true,)",
                      "a warning",
                      R"(  "findings": [)",
                      R"(    {"value": "rank 0:   slow", "ranks": [10]}])",
                      "}",
                      "  Goodbye"};
    EXPECT_EQ(doctor_report_in(lines), report);
    EXPECT_EQ(doctor_report_in(std::span{lines}.first(6)), "");
    EXPECT_EQ(doctor_report_in(std::span{lines}.first(2)), "");
}

TEST(DoctorReport, SurvivesSlurmsLabelsAndBrokenLines)
{
    const Words lines{"0: {",
                      R"(0:   "can_serve": true,)",
                      "1:   a warning",
                      R"(0:   "findings": [)",
                      R"(0:     {"value": "rank 0: )",
                      R"(0:   slow", "ranks": [1)",
                      "0: 0]",
                      "0: }",
                      "0: ]",
                      "0: }"};
    EXPECT_EQ(doctor_report_in(lines), report);
}

TEST(DoctorReport, SurvivesATagWithinALine)
{
    const Words lines{
        "[1,0]<stdout>:{", R"([1,0]<stdout>:  "can_serve": true,)", R"([1,0]<stdout>:  "findings": [)",
        R"([1,0]<stdout>:    {"value": "rank 0:   slow", "ranks": [1[1,0]<stdout>:0]}])", "[1,0]<stdout>:}"};
    EXPECT_EQ(doctor_report_in(lines), report);
}

} // namespace
} // namespace nbx::bench
