// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reporter.hpp"

#include <memory>
#include <string>

// We use MPI's constants, never its functions.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#include <cassert>
#include <mpi.h>

namespace nbx::osc {

inline constinit Log verbose_log{"osc/nbx"};

// Success, which costs a null pointer, or an MPI error class with what was wrong.
class [[nodiscard]] Status {
public:
    Status() = default;
    Status(int error_class, std::string text)
        : error_{std::make_unique<Error>(Error{error_class, std::move(text)})}
    {
    }
    explicit Status(const Reason &reason);

    bool ok() const noexcept { return error_ == nullptr; }
    int error_class() const noexcept { return ok() ? MPI_SUCCESS : error_->error_class; }
    const std::string &text() const noexcept { return error_->text; }

private:
    struct Error {
        int error_class;
        std::string text;
    };
    std::unique_ptr<Error> error_;
};

inline Status first_failure(Status first, Status second) noexcept
{
    return first.ok() ? std::move(second) : std::move(first);
}

struct Hex {
    std::uint64_t value;
};

using nbx::to_text;
std::string to_text(Hex number);

template <typename... Parts>
[[gnu::cold, gnu::noinline]] Status failure(int error_class, Parts... parts)
{
    return {error_class, text(parts...)};
}

// Tells the user what was wrong with a call, and returns the error class.
[[gnu::cold]] int report(const Status &status, int rank, const char *call) noexcept;

// The border to C: reports a failure, and lets no exception out.
template <typename Body>
int guarded(int rank, const char *call, Body body) noexcept
{
    try {
        const Status status = body();
        return status.ok() ? MPI_SUCCESS : report(status, rank, call);
    } catch (const std::exception &) {
        return MPI_ERR_NO_MEM;
    }
}

} // namespace nbx::osc
