// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/base/status.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

#include <mutex>
#include <sstream>

namespace nbx::osc {

Status::Status(const Reason &reason)
    : Status{reason.cause == Cause::out_of_memory ? MPI_ERR_NO_MEM : MPI_ERR_OTHER, describe(reason)}
{
}

std::string to_text(Hex number)
{
    std::ostringstream digits;
    digits << "0x" << std::hex << number.value;
    return digits.str();
}

int report(const Status &status, int rank, const char *call) noexcept
{
    static std::mutex mutex;
    static std::string previous;
    try {
        std::string line = text("osc/nbx: rank ", rank, ": ", call, ": ", status.text());
        const std::lock_guard lock{mutex};
        // A wrong call in a loop is told once.
        if (line != previous) {
            nbx_print(line.c_str());
            previous = std::move(line);
        }
    } catch (const std::exception &) {
        nbx_print(status.text().c_str());
    }
    return status.error_class();
}

} // namespace nbx::osc
