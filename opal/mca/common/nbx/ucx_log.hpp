// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/reason.hpp"

#include <ucs/type/status.h>

#include <mutex>
#include <string>

namespace nbx {

// While it lives, UCX's warnings and errors on this thread are kept instead of printed, so that a reason
// can quote them once for the whole job. UCX's handler stack is process-wide: keep the scope short.
class LogCapture {
public:
    LogCapture();
    ~LogCapture();
    LogCapture(const LogCapture &) = delete;
    LogCapture &operator=(const LogCapture &) = delete;

    const std::string &words() const noexcept { return words_; }
    Reason failure(Cause cause, std::string step, ucs_status_t status) const;

private:
    std::unique_lock<std::mutex> turn_;
    std::string words_;
};

} // namespace nbx
