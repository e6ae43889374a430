// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <string>

namespace nbx::bench {

// Only rank 0's answer is sent.
inline std::string ok(const std::string &what)
{
    return "ok " + what;
}

inline std::string wrong(const std::string &what)
{
    return "wrong " + what;
}

inline std::string unsupported(const std::string &why)
{
    return "unsupported " + why;
}

} // namespace nbx::bench
