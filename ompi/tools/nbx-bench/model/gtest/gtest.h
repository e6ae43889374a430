// SPDX-License-Identifier: BSD-3-Clause
// The test suite's model states its expectations in GoogleTest's words. An installed program cannot depend on
// that library, so this takes its place, and keeps the first expectation that fails.
#pragma once

#include <string>

namespace nbx::bench {

inline std::string first_mismatch;

class Expectation {
public:
    Expectation(bool holds, const std::string &found) : is_first_{!holds && first_mismatch.empty()}
    {
        if (is_first_) {
            first_mismatch = found + ", ";
        }
    }

    void operator<<(const std::string &where) const
    {
        if (is_first_) {
            first_mismatch += where;
        }
    }

private:
    bool is_first_;
};

inline Expectation expect_equal(const std::string &found, const std::string &wanted)
{
    return {found == wanted, found};
}

} // namespace nbx::bench

#define EXPECT_EQ(found, wanted) nbx::bench::expect_equal(found, wanted)
#define EXPECT_TRUE(condition) nbx::bench::Expectation(condition, "unexpected")
