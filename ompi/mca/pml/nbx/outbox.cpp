// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/outbox.hpp"

namespace nbx::pml {

std::size_t Outbox::try_stream(const wire::Ticket &ticket, Data data)
{
    if (channel_.uses_mailbox()) {
        return try_post(wire::Kind::fragment, ticket, data) ? data.size : 0;
    }
    if (!has_room()) {
        return 0;
    }
    append(wire::Kind::fragment, ticket, data);
    flush();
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
