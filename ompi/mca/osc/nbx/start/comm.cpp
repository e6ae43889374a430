// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/comm.hpp"

#include "ompi/mca/osc/nbx/status.hpp"

namespace nbx::osc {
namespace {

template <typename MaybeConst, typename Visitor>
void visit_fields(MaybeConst &reason, Visitor &visit)
{
    visit(reason.cause);
    visit(reason.step);
    visit(reason.words);
}

} // namespace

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
    const auto stride = static_cast<std::size_t>(maximum(static_cast<int>(mine.size())));
    const Blob all = gather_padded(mine, stride);
    std::vector<Blob> blobs;
    for (int rank = 0; rank < size_; ++rank) {
        const Bytes theirs = Bytes{all}.subspan(rank * stride, stride);
        blobs.emplace_back(theirs.begin(), theirs.end());
    }
    return blobs;
}

std::optional<Complaint> Comm::gather_complaints(const std::optional<Reason> &mine)
{
    Packer packer;
    packer(mine.has_value());
    if (mine) {
        visit_fields(*mine, packer);
    }
    const std::vector<Blob> blobs = gather_blobs(packer.take());
    if (auto broken = failure()) {
        return Complaint{*broken, {rank_}};
    }
    Complaint complaint;
    for (int rank = 0; rank < size_; ++rank) {
        Unpacker unpacker{blobs[rank]};
        bool complains = false;
        unpacker(complains);
        if (complains && complaint.ranks.empty()) {
            visit_fields(complaint.reason, unpacker);
        }
        if (complains) {
            complaint.ranks.push_back(rank);
        }
    }
    return complaint.ranks.empty() ? std::nullopt : std::optional{complaint};
}

std::string describe(const Complaint &complaint)
{
    const std::size_t others = complaint.ranks.size() - 1;
    return text("rank ", complaint.ranks.front(), others == 0 ? "" : text(" and ", others, " more"), ": ",
                describe(complaint.reason));
}

} // namespace nbx::osc
