// The fixture of tests that run once for each window flavour.
#pragma once

#include "harness/window.hpp"

#include <gtest/gtest.h>

namespace nbx::test {

class FlavourTest : public testing::TestWithParam<Flavour> {
protected:
    static Flavour flavour() { return GetParam(); }
};

} // namespace nbx::test

// Declares a suite whose TEST_Ps run for each of the given flavours.
#define FLAVOUR_SUITE_FOR(Suite, ...)                                                                        \
    using Suite = FlavourTest;                                                                               \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())

#define FLAVOUR_SUITE(Suite)                                                                                 \
    FLAVOUR_SUITE_FOR(Suite, Flavour::allocate, Flavour::create, Flavour::dynamic, Flavour::shared)
