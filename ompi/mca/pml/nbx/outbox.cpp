// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/outbox.hpp"

namespace nbx::pml {

Data Outbox::next_fragment(const Buffer &buffer, std::size_t offset) const noexcept
{
    const std::size_t left = buffer.size - offset;
    if (!streams_in_place(buffer)) {
        return {&buffer, offset, std::min(wire::most_data, left)};
    }
    // Each fits one of UCX's segments, with its headers. Equal parts leave no scrap for the last system call.
    constexpr std::size_t longest = std::size_t{255} << 10;
    return {&buffer, offset, left / ((left + longest - 1) / longest)};
}

std::size_t Outbox::try_stream(const wire::Ticket &ticket, Data data)
{
    if (channel_.uses_mailbox()) {
        return try_post(wire::Kind::fragment, ticket, data) ? data.size : 0;
    }
    flush();
    if (!has_room()) {
        return 0;
    }
    if (streams_in_place(*data.buffer)) {
        const wire::Head head{wire::Kind::fragment, static_cast<std::uint32_t>(sizeof ticket + data.size)};
        channel_.send_in_place(worker_.new_message(Service::point_to_point),
                               wire::FragmentStart{head, ticket},
                               std::as_bytes(std::span{data.buffer->base + data.offset, data.size}));
    } else {
        append(wire::Kind::fragment, ticket, data);
        flush();
    }
    return data.size;
}

void Outbox::make_room(std::size_t size)
{
    if (batch_ != nullptr && batch_->room() < size) {
        channel_.send(std::move(batch_));
    }
    if (batch_ == nullptr) {
        batch_ = worker_.new_message(Service::point_to_point);
    }
}

} // namespace nbx::pml
