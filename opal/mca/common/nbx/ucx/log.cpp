// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/log.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/ucx/handles.hpp"
#include "opal/mca/common/nbx/util/reserve.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <new>
#include <utility>

#include <ucs/debug/log_def.h>

namespace nbx {
namespace {

std::recursive_mutex handler_stack;
thread_local std::vector<std::string> *captured = nullptr;

ucs_log_func_rc_t keep(const char * /*file*/, unsigned /*line*/, const char * /*function*/,
                       ucs_log_level_t level, const ucs_log_component_config_t * /*component*/,
                       const char *format, va_list arguments) noexcept
{
    if (captured == nullptr || (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN)) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    try {
        if (std::find(captured->begin(), captured->end(), line.data()) == captured->end()) {
            captured->emplace_back(line.data());
        }
    } catch (const std::bad_alloc &) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    return UCS_LOG_FUNC_RC_STOP;
}

std::atomic<unsigned> shortages{0};
constexpr unsigned max_shortages = 100;

void report_shortage(const char *line) noexcept
try {
    const Reason reason =
        blame_limit({Cause::out_of_memory, "serving other ranks", text("UCX says \"", line, "\"")});
    nbx_print(text("nbx: rank ", static_cast<std::uint32_t>(nbx_own_name()), ": ", describe(reason)).c_str());
} catch (const std::bad_alloc &) {
    nbx_print("nbx: [out-of-memory] serving other ranks");
}

// May run on UCX's own thread.
ucs_log_func_rc_t note_shortage(const char *file, unsigned /*line*/, const char * /*function*/,
                                ucs_log_level_t level, const ucs_log_component_config_t * /*component*/,
                                const char *format, va_list arguments) noexcept
{
    if (level != UCS_LOG_LEVEL_ERROR) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    if (!mentions_no_descriptors(line.data()) && !mentions(line.data(), "Out of memory")) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    // UCX retries most steps, but drops a wireup request, and the peer would wait for ever. So one is fatal.
    if (shortages.fetch_add(mentions(file, "wireup") ? max_shortages + 1 : 1) == 0) {
        report_shortage(line.data());
        MemoryReserve::spend();
    }
    return UCS_LOG_FUNC_RC_CONTINUE;
}

} // namespace

Reason failure_of(const char *step, ucs_status_t status)
{
    const Cause cause = status == UCS_ERR_NO_MEMORY ? Cause::out_of_memory : Cause::ucx_failed;
    return blame_limit({cause, step, ucs_status_string(status)});
}

void watch_log_for_shortages()
{
    static bool is_watching = false;
    const std::lock_guard lock{handler_stack};
    if (!std::exchange(is_watching, true)) {
        ucs_log_push_handler(note_shortage);
    }
    shortages = 0;
}

bool is_ucx_starved() noexcept
{
    return shortages.load(std::memory_order_relaxed) > max_shortages;
}

LogCapture::LogCapture() : lock_{handler_stack}, outer_{std::exchange(captured, &lines_)}
{
    ucs_log_push_handler(keep);
}

LogCapture::~LogCapture()
{
    ucs_log_pop_handler();
    captured = outer_;
    try {
        if (outer_ != nullptr) {
            outer_->insert(outer_->end(), lines_.begin(), lines_.end());
        }
    } catch (const std::bad_alloc &) {
        return; // only verbose output misses them
    }
}

Reason LogCapture::failure(Cause cause, std::string step, ucs_status_t status) const
{
    const std::string words = lines_.empty() ? ucs_status_string(status) : join(lines_, "; ");
    return blame_limit({cause, std::move(step), "UCX says \"" + words + "\""});
}

Result<std::string> printed_by(const char *step, const std::function<void(std::FILE *)> &print)
{
    char *text = nullptr;
    std::size_t size = 0;
    std::FILE *stream = open_memstream(&text, &size);
    if (stream == nullptr) {
        return system_failure(step);
    }
    print(stream);
    std::fclose(stream);
    const Handle<char *, std::free> owner{text};
    return std::string{text, size};
}

} // namespace nbx
