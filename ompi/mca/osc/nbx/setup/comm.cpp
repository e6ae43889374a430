// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/comm.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"

namespace nbx::osc {

std::string Comm::host_name(int rank) const
{
    std::array<char, 256> name{};
    nbx_comm_host_name(comm_, rank, name.data(), name.size());
    return name.data();
}

std::optional<Reason> Comm::failure() const
{
    if (error_class_ == MPI_SUCCESS) {
        return std::nullopt;
    }
    return Reason{Cause::system_failed, "communicating with the other ranks",
                  text("MPI error class ", error_class_)};
}

Blob Comm::gather_padded(Bytes mine, std::size_t stride)
{
    Blob padded{mine.begin(), mine.end()};
    padded.resize(stride);
    Blob all(stride * size_);
    if (stride != 0) {
        note(nbx_comm_allgather(comm_, padded.data(), all.data(), stride));
    }
    return all;
}

std::vector<Blob> Comm::gather_blobs(Bytes mine)
{
    const auto stride = static_cast<std::size_t>(maximum(std::array{static_cast<int>(mine.size())}).front());
    const Blob all = gather_padded(mine, stride);
    std::vector<Blob> blobs;
    for (int rank = 0; rank < size_; ++rank) {
        const Bytes theirs = Bytes{all}.subspan(rank * stride, stride);
        blobs.emplace_back(theirs.begin(), theirs.end());
    }
    return blobs;
}

std::optional<ErrorReport> Comm::gather_errors(const std::optional<Reason> &mine)
{
    const std::vector<Blob> rank_errors = gather_blobs(pack_rank_error(nbx_host_name(), mine));
    if (auto broken = failure()) {
        return ErrorReport{*broken, {{rank_}, {nbx_host_name()}}};
    }
    return merge_rank_errors(rank_errors);
}

} // namespace nbx::osc
