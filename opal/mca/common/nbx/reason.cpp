// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/reason.hpp"

#include <cerrno>
#include <system_error>

namespace nbx {

std::string_view code_of(Cause cause) noexcept
{
    switch (cause) {
    case Cause::ucx_too_old: return "ucx-too-old";
    case Cause::bad_setting: return "bad-setting";
    case Cause::no_transport: return "no-transport";
    case Cause::ucx_failed: return "ucx-failed";
    case Cause::system_failed: return "system-failed";
    case Cause::out_of_memory: return "out-of-memory";
    case Cause::registration_failed: return "registration-failed";
    case Cause::unreachable: return "unreachable";
    case Cause::missing_on_rank: return "missing-on-rank";
    case Cause::wire_mismatch: return "wire-mismatch";
    case Cause::not_one_host: return "not-one-host";
    }
    return "unknown";
}

Reason system_failure(std::string step)
{
    const int error = errno;
    return {error == ENOMEM ? Cause::out_of_memory : Cause::system_failed, std::move(step),
            std::generic_category().message(error)};
}

std::string describe(const Reason &reason)
{
    return "[" + std::string{code_of(reason.cause)} + "] " + reason.step + ": " + reason.words;
}

} // namespace nbx
