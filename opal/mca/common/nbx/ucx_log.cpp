// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx_log.hpp"

#include "opal/mca/common/nbx/handles.hpp"
#include "opal/mca/common/nbx/limits.hpp"
#include "opal/mca/common/nbx/wording.hpp"

#include <algorithm>
#include <array>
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

} // namespace

LogCapture::LogCapture() : turn_{handler_stack}, outer_{std::exchange(captured, &lines_)}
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
