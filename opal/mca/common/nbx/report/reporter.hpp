// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/error_report.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

namespace nbx {

using ReportFormat = std::string (*)(std::string_view subject, const ErrorReport &report);

// Prints the report, unless another process of the job on this host does. Either way it waits, with a
// timeout, until this host's launcher has read the text from its pipe. So a caller that then ends the job
// does not kill the process that is printing.
void report_once(ReportFormat format, std::string_view subject, const ErrorReport &report);
// Records that a rank on another host has printed the report, so that no process on this one repeats it.
void note_as_reported(std::string_view subject, const ErrorReport &report);

// A component's verbose output. Each line starts with the component's name and the rank.
class Log {
public:
    // Open MPI's MCA_BASE_VERBOSE_TRACE.
    static constexpr int trace_level = 60;

    explicit constexpr Log(const char *component) noexcept : component_{component} {}

    void set_level(int level) noexcept { level_ = level; }
    bool is_verbose() const noexcept { return level_ > 0; }
    void remark(const std::string &words) const;

    // One step of a protocol. A release build compiles the call to nothing.
    template <typename... Parts>
    void trace([[maybe_unused]] const Parts &...parts) const noexcept
    {
#ifndef NDEBUG
        try {
            if (level_ >= trace_level) {
                remark(text(parts...));
            }
        } catch (const std::bad_alloc &) {
            return; // only the trace is lost
        }
#endif
    }

private:
    const char *component_;
    int level_ = 0;
};

} // namespace nbx
