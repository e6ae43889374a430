// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

namespace nbx::doctor {

// The doctor's ranks. Without a launcher there is one, and MPI is not started, since that may be what fails.
class Job : Immovable {
public:
    Job();
    ~Job();

    static bool is_launched() noexcept;
    int rank() const noexcept { return rank_; }
    int size() const noexcept { return size_; }
    const std::string &host() const noexcept { return host_; }

    // These are collective.
    std::vector<Blob> exchange(const Blob &mine) const;
    std::vector<std::int32_t> other_local_pids() const;

private:
    bool is_launched_ = is_launched();
    int rank_ = 0;
    int size_ = 1;
    std::string host_;
};

} // namespace nbx::doctor
