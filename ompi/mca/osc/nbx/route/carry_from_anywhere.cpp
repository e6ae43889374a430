// SPDX-License-Identifier: BSD-3-Clause
// The origin's buffers on a device: UCX takes long blocks of a put or get, and the rest goes through the
// host.
#include "ompi/mca/osc/nbx/data/device.hpp"
#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/sync/flush.hpp"

namespace nbx::osc {
namespace {

constexpr std::uint64_t most_staged = std::uint64_t{1} << 20;

struct Stage {
    Blob source;
    Blob result;
    std::array<std::byte, largest_element> compare{};
};

Status copy_failed(std::uint64_t bytes)
{
    return failure(MPI_ERR_BUFFER, "the accelerator could not copy ", bytes, " bytes of the origin's buffer");
}

// Waits until the piece is complete here, so that the stage can be used again.
Status carry_piece(Window &window, Target &target, Transfer &transfer, const Span &span, Stage &stage,
                   std::uint64_t bytes)
{
    const wire::Record kind = transfer.record();
    stage.source.resize(kind.operand_factor() != 0 ? bytes : 0);
    stage.result.resize(kind.fetches() ? bytes : 0);
    if (!gather_from_device(stage.source.data(), transfer.source, stage.source.size()) ||
        (transfer.compare != nullptr && !nbx_device_copy(stage.compare.data(), transfer.compare, bytes))) {
        return copy_failed(bytes);
    }
    Transfer piece{transfer.verb,
                   transfer.reduction,
                   bytes,
                   std::move(transfer.target),
                   {stage.source.data(), stage.source.size()},
                   {stage.result.data(), stage.result.size()},
                   stage.compare.data(),
                   nullptr};
    Status status = carry(window, target, piece, span);
    transfer.target = std::move(piece.target);
    if (status.ok()) {
        status = complete_operations(window, target, Where::locally);
    }
    if (status.ok() && !scatter_to_device(transfer.result, stage.result.data(), stage.result.size())) {
        return copy_failed(bytes);
    }
    return status;
}

Status carry_staged(Window &window, Target &target, Transfer &transfer, const Span &span)
{
    const std::uint64_t piece = most_staged - most_staged % traits_of(transfer.reduction).size;
    auto stage = std::make_shared<Stage>();
    Status status;
    for (std::uint64_t left = transfer.bytes; status.ok() && left != 0; left -= std::min(left, piece)) {
        status = carry_piece(window, target, transfer, span, *stage, std::min(left, piece));
    }
    if (window.engine().worker().failure()) {
        window.runtime().keep_to_the_end(std::move(stage)); // a reply may still come
    }
    return status;
}

} // namespace

Status carry_from_anywhere(Window &window, Target &target, Transfer &transfer, const Span &span)
{
    if (!is_on_device(transfer.source) && !is_on_device(transfer.result) &&
        !nbx_is_device_memory(transfer.compare)) {
        return carry(window, target, transfer, span);
    }
    if (suits_rma(target, transfer, span, 0) && ucx_reaches_devices(window.runtime().context())) {
        return carry_by_rma(window, target, transfer);
    }
    return carry_staged(window, target, transfer, span);
}

} // namespace nbx::osc
