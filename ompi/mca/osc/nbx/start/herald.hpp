// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/cards.hpp"
#include "opal/mca/common/nbx/teller.hpp"

#include <atomic>

namespace nbx::osc {

// Tells the user why nbx does not serve a window: once for the job, and at the length that the outcome calls
// for. Where the program gets an error under MPI_ERRORS_ARE_FATAL, these calls do not return.
class Herald {
public:
    // These four are collective.
    void decline(Comm &comm, const nbx_creation_t &call, const Complaint &complaint);
    void fail(Comm &comm, const nbx_creation_t &call, const Complaint &complaint);
    void step_back(Comm &comm, const nbx_creation_t &call, const Complaint &complaint, int priority);
    void warn(Comm &comm, const Complaint &complaint);

    // These two are for when ranks cannot rely on each other.
    void miss(const nbx_creation_t &call, const CardReader::Absence &absence);
    void misfit(const nbx_creation_t &call, const char *mismatch);

private:
    using Format = std::string (*)(std::string_view, const Complaint &);

    void tell_together(Comm &comm, Format format, std::string_view subject, const Complaint &complaint);

    Teller teller_;
    std::atomic<bool> has_told_of_misfit_{false};
};

} // namespace nbx::osc
