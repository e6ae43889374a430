// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/wire/send_queue.hpp"

namespace nbx::pml {

BufferPart SendQueue::next_fragment(const Buffer &buffer, std::size_t offset) const noexcept
{
    assert(offset < buffer.size);
    const std::size_t left = buffer.size - offset;
    if (!streams_in_place(buffer)) {
        return {&buffer, offset, std::min(wire::max_record_data, left)};
    }
    // A fragment and its headers fit one of UCX's TCP segments. Longer ones would fit too, but they more
    // often make BBR pace the connection. The fragments are of equal size, so that no system call is spent on
    // a short remainder.
    constexpr std::size_t max_fragment = std::size_t{127} << 10;
    return {&buffer, offset, left / ((left + max_fragment - 1) / max_fragment)};
}

std::size_t SendQueue::try_stream(const wire::SendId &send_id, BufferPart data)
{
    if (channel_.uses_shm_queue()) {
        return try_post(wire::Kind::fragment, send_id, data) ? data.size : 0;
    }
    flush();
    if (!has_room()) {
        return 0;
    }
    if (streams_in_place(*data.buffer) && channel_.can_send_in_place()) {
        send_in_place(wire::Kind::fragment, send_id, bytes_in(*data.buffer).subspan(data.offset, data.size));
    } else {
        data.size = std::min(data.size, wire::max_record_data);
        append(wire::Kind::fragment, send_id, data);
        flush();
    }
    return data.size;
}

void SendQueue::make_room(std::size_t size)
{
    if (batch_ != nullptr && batch_->room() < size) {
        channel_.send(std::move(batch_));
    }
    if (batch_ == nullptr) {
        batch_ = worker_.new_message(client_id);
    }
}

} // namespace nbx::pml
