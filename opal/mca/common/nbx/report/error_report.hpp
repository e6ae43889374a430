// SPDX-License-Identifier: BSD-3-Clause
// An error report is a reason together with the ranks that it applies to.
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <optional>

namespace nbx {

struct RankSet {
    std::vector<int> ranks; // ascending
    std::vector<std::string> hosts;

    void add(int rank, const std::string &host);
    // "rank 1 on h2", or "ranks 0-3 on h1, h2"
    std::string name() const;
};

struct ErrorReport {
    Reason reason;          // of the lowest rank that has an error
    RankSet where{};        // the ranks with the same cause and setting
    RankSet other_errors{}; // the ranks with a different error

    void add(int rank, const std::string &host, Reason theirs);
};

// Each rank packs its error, or that it has none. The blobs of all ranks, in rank order, merge into a report.
Blob pack_rank_error(const std::string &host, const std::optional<Reason> &reason);
std::optional<ErrorReport> merge_rank_errors(std::span<const Blob> rank_errors);

// The full message, for when the program gets an error. `subject` opens it, and says what nbx cannot do.
std::string explain(std::string_view subject, const ErrorReport &report);
// The same for nbx-doctor, without the advice to run nbx-doctor.
std::string explain_in_place(std::string_view subject, const ErrorReport &report);
// The short message, for when the job goes on.
std::string mention(std::string_view subject, const ErrorReport &report);

} // namespace nbx
