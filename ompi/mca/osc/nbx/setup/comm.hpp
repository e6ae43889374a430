// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/report/error_report.hpp"

#include <array>
#include <optional>

namespace nbx::osc {

// The communicator on which a window is being made. We use it only then, when all its ranks call us.
// After a collective has failed, failure() says so and the results mean nothing.
class Comm {
public:
    explicit Comm(ompi_communicator_t *comm) noexcept
        : comm_{comm}, rank_{nbx_comm_rank(comm)}, size_{nbx_comm_size(comm)}
    {
    }

    ompi_communicator_t *get() const noexcept { return comm_; }
    int rank() const noexcept { return rank_; }
    int size() const noexcept { return size_; }
    nbx_process_name_t process(int rank) const noexcept { return nbx_comm_process(comm_, rank); }
    std::string host_name(int rank) const;
    std::optional<Reason> failure() const;
    // Whether the ranks have agreed, in the selection, to keep their tables once a host.
    bool uses_host_tables() const noexcept
    {
        int unused = 0;
        return nbx_comm_recall(comm_, NBX_NOTE_HOST_TABLES, &unused);
    }

    // Whether they have agreed to make their windows without UCX.
    bool is_shm_only() const noexcept
    {
        int value = 0;
        return nbx_comm_recall(comm_, NBX_NOTE_SHM_ONLY, &value) && value != 0;
    }

    // Each int of `values` becomes its maximum over the ranks.
    template <Plain T>
    T maximum(T values) noexcept
    {
        static_assert(sizeof(T) % sizeof(int) == 0);
        note(nbx_comm_maximum(comm_, reinterpret_cast<int *>(&values), sizeof(T) / sizeof(int)));
        return values;
    }

    // Whether it holds on any rank.
    bool anywhere(bool here) noexcept { return maximum(std::array{here ? 1 : 0}).front() != 0; }
    void barrier() noexcept { anywhere(false); }

    template <Plain T>
    std::vector<T> gather(const T &mine)
    {
        std::vector<T> all(size_);
        note(nbx_comm_allgather(comm_, &mine, all.data(), sizeof(T)));
        return all;
    }

    // The root of these two is rank 0, and only there is `all` used.
    void gather_at_root(Bytes mine, std::byte *all) noexcept
    {
        note(nbx_comm_gather(comm_, mine.data(), all, mine.size()));
    }
    void broadcast(std::span<std::byte> bytes) noexcept
    {
        note(nbx_comm_broadcast(comm_, bytes.data(), bytes.size()));
    }

    // `stride` bytes for each rank, which is at least what any of them brings.
    Blob gather_padded(Bytes mine, std::size_t stride);
    // Each rank's bytes, perhaps followed by zeros.
    std::vector<Blob> gather_blobs(Bytes mine);
    std::optional<ErrorReport> gather_errors(const std::optional<Reason> &mine);

private:
    void note(int error_class) noexcept { error_class_ = error_class_ != 0 ? error_class_ : error_class; }

    ompi_communicator_t *comm_;
    int rank_;
    int size_;
    int error_class_ = 0;
};

} // namespace nbx::osc
