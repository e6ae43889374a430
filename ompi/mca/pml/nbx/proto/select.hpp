// SPDX-License-Identifier: BSD-3-Clause
// Chooses the protocol of a message. Only the sender applies thresholds, so ranks may have different ones.
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "ompi/mca/pml/nbx/proto/mapped_buffers.hpp"
#include "ompi/mca/pml/nbx/wire/records.hpp"

namespace nbx::pml {

using Thresholds = nbx_pml_thresholds_t;

// How our records reach a peer. `ucx` is any transport of UCX but TCP to another host.
enum class Path : std::uint8_t { self, shm_queue, tcp, ucx };

inline Thresholds clamped(Thresholds thresholds) noexcept
{
    thresholds.max_eager = std::min(thresholds.max_eager, wire::max_record_data);
    return thresholds;
}

inline bool is_eager(const Thresholds &thresholds, std::size_t size) noexcept
{
    return size <= thresholds.max_eager;
}

// Whether the program waits for this operation, on a core of its own.
inline bool is_polled(const Operation &operation) noexcept
{
    return operation.blocks && !nbx_ranks_outnumber_cores();
}

// The sender's proposal.
// `ucx_takes_device` says that the buffer is one block on a device, and that UCX supports devices.
inline wire::Protocol select_for_send(const Thresholds &thresholds, Path path, const Buffer &buffer,
                                      bool sender_polls, bool ucx_takes_device = false) noexcept
{
    if (is_eager(thresholds, buffer.size)) {
        return wire::Protocol::eager;
    }
    if (ucx_takes_device) {
        return wire::Protocol::ucx;
    }
    if (path == Path::shm_queue && position_in_heap(buffer)) {
        return wire::Protocol::mapped;
    }
    // Over TCP, the first fragments leave at once, whereas UCX's rendezvous starts with a round trip. On one
    // host, two cores that copy into and out of the shared-memory queue are faster than the kernel's single
    // copy, which pins each page, until the message is long enough for both to do a part of that.
    if (!is_one_block(buffer) || (path == Path::tcp && buffer.size <= thresholds.max_stream_tcp) ||
        (path == Path::shm_queue && sender_polls && buffer.size <= thresholds.max_stream_shm)) {
        return wire::Protocol::fragments;
    }
    return path == Path::self || path == Path::shm_queue ? wire::Protocol::cross_memory : wire::Protocol::ucx;
}

// Over TCP an answer costs each side a system call, and all of a message this short leaves ahead of it
// anyway. A user who has lowered max_eager wants sends to wait for their receives.
inline bool may_go_unanswered(const Thresholds &thresholds, Path path, const Operation &send) noexcept
{
    return path == Path::tcp && thresholds.max_eager == wire::max_record_data && !send.is_synchronous &&
           is_one_block(send.buffer) &&
           send.buffer.size <= std::min(thresholds.max_stream_tcp, wire::max_unanswered_size);
}

inline wire::Offer select_offer(const Thresholds &thresholds, wire::Protocol proposed,
                                const Operation &send) noexcept
{
    if (proposed != wire::Protocol::cross_memory || send.buffer.size > thresholds.max_timed_shm ||
        nbx_ranks_outnumber_cores()) {
        return wire::Offer::none;
    }
    return send.blocks ? wire::Offer::firm : wire::Offer::if_present;
}

// What becomes of the sender's offer at the receiver. Fragments after a plain CTS need both programs until
// the end, so that is only for a blocking send and a blocking receive.
inline wire::Offer offer_for_receive(const wire::Rts &rts, const Operation &receive) noexcept
{
    if (rts.offer == wire::Offer::none || rts.protocol != wire::Protocol::cross_memory ||
        !is_one_block(receive.buffer) || receive.outcome.is_truncated || nbx_ranks_outnumber_cores()) {
        return wire::Offer::none;
    }
    if (rts.offer == wire::Offer::firm && receive.blocks) {
        return wire::Offer::firm;
    }
    return rts.size <= wire::max_tentative_size ? wire::Offer::if_present : wire::Offer::none;
}

// The receiver's answer to an RTS that has no data: the sender's proposal if the receive allows it, and else
// fragments, which always work. `can_attach` says that the kernel may let us copy from the sender's memory.
inline wire::Protocol select_for_receive(wire::Protocol proposed, Path path, const Operation &receive,
                                         bool can_attach, bool ucx_takes_device = false) noexcept
{
    if (proposed == wire::Protocol::mapped && path == Path::shm_queue && is_one_block(receive.buffer)) {
        return proposed;
    }
    const bool can_copy = path == Path::self || (can_attach && is_one_block(receive.buffer));
    const bool suits_ucx =
        (is_one_block(receive.buffer) || ucx_takes_device) && !receive.outcome.is_truncated;
    const bool agrees =
        proposed == wire::Protocol::cross_memory ? can_copy : proposed == wire::Protocol::ucx && suits_ucx;
    return agrees ? proposed : wire::Protocol::fragments;
}

} // namespace nbx::pml
