// SPDX-License-Identifier: BSD-3-Clause
// The staged protocol: an origin's buffer on a device is copied through the host, one piece at a time.
#include "ompi/mca/osc/nbx/datatype/device.hpp"
#include "ompi/mca/osc/nbx/proto/flush.hpp"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

constexpr std::uint64_t max_staged = std::uint64_t{1} << 20;

struct Stage {
    Blob source;
    Blob result;
    std::array<std::byte, max_element_size> compare{};
};

Status copy_failed(std::uint64_t bytes)
{
    return failure(MPI_ERR_BUFFER, "the accelerator could not copy ", bytes, " bytes of the origin's buffer");
}

// Waits until the piece is complete here, so that the stage can be used again.
Status issue_piece(OriginState &outgoing, Transfer &transfer, const Span &span, Stage &stage,
                   std::uint64_t bytes)
{
    const wire::Record kind = transfer.record();
    stage.source.resize(kind.operand_factor() != 0 ? bytes : 0);
    stage.result.resize(kind.fetches() ? bytes : 0);
    if (!gather_from_device(stage.source.data(), transfer.source, stage.source.size()) ||
        (transfer.compare != nullptr && !nbx_device_copy(stage.compare.data(), transfer.compare, bytes))) {
        return copy_failed(bytes);
    }
    Transfer piece{transfer.opcode,
                   transfer.reduction,
                   bytes,
                   std::move(transfer.target),
                   {stage.source.data(), stage.source.size()},
                   {stage.result.data(), stage.result.size()},
                   stage.compare.data(),
                   nullptr};
    Status status = issue(outgoing, piece, span);
    transfer.target = std::move(piece.target);
    if (status.ok()) {
        status = complete_operations(outgoing, Where::locally);
    }
    if (status.ok() && !scatter_to_device(transfer.result, stage.result.data(), stage.result.size())) {
        return copy_failed(bytes);
    }
    return status;
}

} // namespace

Status issue_staged(OriginState &outgoing, Transfer &transfer, const Span &span)
{
    const std::uint64_t piece = max_staged - max_staged % traits_of(transfer.reduction).size;
    auto stage = std::make_shared<Stage>();
    Status status;
    for (std::uint64_t left = transfer.bytes; status.ok() && left != 0; left -= std::min(left, piece)) {
        status = issue_piece(outgoing, transfer, span, *stage, std::min(left, piece));
    }
    if (outgoing.worker().failure()) {
        outgoing.context.runtime.keep_to_the_end(
            std::move(stage)); // an ack with fetched bytes may still come
    }
    return status;
}

} // namespace nbx::osc
