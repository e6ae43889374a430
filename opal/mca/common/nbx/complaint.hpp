// SPDX-License-Identifier: BSD-3-Clause
// A reason with the ranks that it holds for, and how it is put to the user.
#pragma once

#include "opal/mca/common/nbx/bytes.hpp"
#include "opal/mca/common/nbx/reason.hpp"

#include <optional>

namespace nbx {

struct Place {
    std::vector<int> ranks; // ascending
    std::vector<std::string> hosts;

    void add(int rank, const std::string &host);
    // "rank 1 on h2", or "ranks 0-3 on h1, h2"
    std::string name() const;
};

struct Complaint {
    Reason reason;         // the lowest rank's
    Place place{};         // the ranks with the same cause and setting
    Place other_trouble{}; // those with another

    void add(int rank, const std::string &host, Reason theirs);
};

// What one rank sends towards a complaint, and what all ranks' make together.
Blob pack_grievance(const std::string &host, const std::optional<Reason> &reason);
std::optional<Complaint> complaint_from(std::span<const Blob> grievances);

// The full message, for when the program gets an error. `subject` is as in "osc/nbx cannot make this window".
std::string explain(std::string_view subject, const Complaint &complaint);
// The same without the pointer to nbx-doctor, for the doctor.
std::string explain_in_place(std::string_view subject, const Complaint &complaint);
// The short one, for when the job goes on.
std::string mention(std::string_view subject, const Complaint &complaint);

} // namespace nbx
