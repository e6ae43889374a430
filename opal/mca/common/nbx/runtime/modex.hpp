// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <optional>

namespace nbx {

// PMIx cannot tell a missing entry on another host from a slow one, so a read gives up after this long.
inline constexpr int remote_modex_timeout_seconds = 10;

inline std::optional<Reason> check_wire_version(const char *component, std::uint32_t theirs,
                                                std::uint32_t ours)
{
    if (theirs == ours) {
        return std::nullopt;
    }
    return Reason{Cause::wire_mismatch, text("comparing versions of ", component),
                  text("its wire version is ", theirs, ", where another rank's is ", ours)};
}

} // namespace nbx
