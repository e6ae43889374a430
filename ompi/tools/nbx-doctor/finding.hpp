// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/complaint.hpp"

namespace nbx::doctor {

enum class Topic : std::uint8_t { versions, open_mpi, transports, limits, settings, hazards, verdict };
enum class Level : std::uint8_t { ok, note, warning, error };

// One thing that a rank has found out.
struct Finding {
    Topic topic{};
    std::string name;
    std::string value;
    Level level = Level::ok;
    std::string fix{};

    bool operator==(const Finding &) const = default;
};

using Findings = std::vector<Finding>;

// The ranks that have found the same.
struct Group {
    Finding finding;
    Place place;
};

Blob pack(const std::string &host, const Findings &findings);
// From each rank's packed findings. They come by topic, and those of one name together.
std::vector<Group> group(std::span<const Blob> packed);

} // namespace nbx::doctor
