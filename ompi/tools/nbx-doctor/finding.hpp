// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/error_report.hpp"

namespace nbx::doctor {

enum class Topic : std::uint8_t { versions, open_mpi, transports, limits, settings, hazards, selection };
enum class Level : std::uint8_t { ok, note, warning, error };

struct Finding {
    Topic topic{};
    std::string name;
    std::string value;
    Level level = Level::ok;
    std::string fix{};

    bool operator==(const Finding &) const = default;
};

using Findings = std::vector<Finding>;

// A finding, and the ranks that share it.
struct Group {
    Finding finding;
    RankSet where;
};

Blob pack(const std::string &host, const Findings &findings);
// Merges the ranks' packed findings. The groups are sorted by topic, and those with one name are adjacent.
std::vector<Group> group(std::span<const Blob> packed);

} // namespace nbx::doctor
