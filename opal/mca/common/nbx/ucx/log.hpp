// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <ucs/type/status.h>

#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace nbx {

// While it lives, UCX's warnings and errors on this thread are kept instead of printed, so that a reason
// can quote them once for the whole job. UCX's handler stack is process-wide: keep the scope short.
// Captures nest, and an inner one hands its lines on to the outer when it ends.
class LogCapture : Immovable {
public:
    LogCapture();
    ~LogCapture();

    const std::vector<std::string> &lines() const noexcept { return lines_; }
    Reason failure(Cause cause, std::string step, ucs_status_t status) const;

private:
    std::unique_lock<std::recursive_mutex> lock_;
    std::vector<std::string> *outer_;
    std::vector<std::string> lines_;
};

// For a call on the data path, whose log is not captured.
Reason failure_of(const char *step, ucs_status_t status);

// UCX accepts connections and grows its pools outside any call that could return an error. If it runs out of
// descriptors, memory or mappings there, it only logs that, and may abort or retry for ever. This installs a
// log handler that, at the first such line, prints the limit's reason code and releases the memory reserve.
void watch_log_for_shortages();
// Whether UCX has logged so many shortages that it must be retrying in vain.
bool is_ucx_starved() noexcept;

// What a function of UCX prints to the stream that it is given.
Result<std::string> printed_by(const char *step, const std::function<void(std::FILE *)> &print);

} // namespace nbx
