// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx_log.hpp"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <new>

#include <ucs/debug/log_def.h>

namespace nbx {
namespace {

std::mutex handler_stack;
thread_local std::string *captured = nullptr;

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
        if (captured->find(line.data()) == std::string::npos) {
            captured->append(captured->empty() ? "" : "; ").append(line.data());
        }
    } catch (const std::bad_alloc &) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    return UCS_LOG_FUNC_RC_STOP;
}

} // namespace

LogCapture::LogCapture() : turn_{handler_stack}
{
    captured = &words_;
    ucs_log_push_handler(keep);
}

LogCapture::~LogCapture()
{
    ucs_log_pop_handler();
    captured = nullptr;
}

Reason LogCapture::failure(Cause cause, std::string step, ucs_status_t status) const
{
    return {cause, std::move(step), words_.empty() ? ucs_status_string(status) : words_};
}

} // namespace nbx
