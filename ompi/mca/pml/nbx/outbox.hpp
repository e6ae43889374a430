// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/operation.hpp"
#include "ompi/mca/pml/nbx/wire.hpp"
#include "opal/mca/common/nbx/worker.hpp"

namespace nbx::pml {

// A part of a buffer.
struct Data {
    const Buffer *buffer = nullptr;
    std::size_t offset = 0;
    std::size_t size = 0;
};

// The records on their way to one process, in order. Those that cannot leave at once share a batch.
class Outbox {
public:
    Outbox(Worker &worker, Channel &channel) noexcept : worker_{worker}, channel_{channel} {}

    // Whether all that was put will arrive with no more progress on our side.
    bool is_clear() const noexcept { return batch_ == nullptr && channel_.drained(); }
    bool has_batch() const noexcept { return batch_ != nullptr; }

    // Adds a record, which leaves at the next flush() unless it went straight into a mailbox.
    template <Plain Body>
    void put(wire::Kind kind, const Body &body, Data data = {})
    {
        if (!try_post(kind, body, data)) {
            append(kind, body, data);
        }
    }

    // Writes a record straight into a mailbox, if there is one with room.
    template <Plain Body>
    bool try_post(wire::Kind kind, const Body &body, Data &data) noexcept
    {
        return batch_ == nullptr && channel_.try_post(Service::point_to_point, [&](std::byte *to) {
            return write(to, kind, body, data);
        });
    }

    // Gives UCX a whole message straight from the program's buffer, if it takes that on the spot.
    bool try_send_now(const wire::Envelope &envelope, Bytes data) noexcept
    {
        const wire::Head head{wire::Kind::whole, static_cast<std::uint32_t>(sizeof envelope + data.size())};
        return batch_ == nullptr &&
               channel_.try_send_now(Service::point_to_point, wire::WholeStart{head, envelope}, data);
    }

    // What the next fragment of a buffer would hold, after that many bytes.
    Data next_fragment(const Buffer &buffer, std::size_t offset) const noexcept;
    // Sends a fragment, unless it would have to wait. Returns how much of the data went. The buffer may be in
    // use until is_clear().
    std::size_t try_stream(const wire::Ticket &ticket, Data data);

    void flush()
    {
        if (batch_ != nullptr && has_room()) {
            channel_.send(std::move(batch_));
        }
    }
    // For the end: the batch has to go back to the worker before that is destroyed.
    void discard() noexcept { batch_.reset(); }

private:
    // Enough to keep a network card busy.
    bool has_room() const noexcept { return channel_.has_at_most_in_flight(7); }

    bool streams_in_place(const Buffer &buffer) const noexcept
    {
        return channel_.peer().is_across_tcp() && !channel_.uses_mailbox() && is_one_block(buffer);
    }

    // Leaves in `data` the size that went.
    template <Plain Body>
    static std::size_t write(std::byte *to, wire::Kind kind, const Body &body, Data &data) noexcept
    {
        if (data.size != 0) {
            data.size = pack(*data.buffer, data.offset, to + sizeof(wire::Head) + sizeof body, data.size);
        }
        store(to + sizeof(wire::Head), body);
        store(to, wire::Head{kind, static_cast<std::uint32_t>(sizeof body + data.size)});
        return wire::record_size(sizeof body + data.size);
    }

    template <Plain Body>
    void append(wire::Kind kind, const Body &body, Data &data)
    {
        make_room(wire::record_size(sizeof body + data.size));
        batch_->extend(write(batch_->data() + batch_->size(), kind, body, data));
    }
    void make_room(std::size_t size);

    Worker &worker_;
    Channel &channel_;
    MessagePtr batch_;
};

} // namespace nbx::pml
