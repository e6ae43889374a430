// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "ompi/mca/pml/nbx/wire/records.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

#include <chrono>

namespace nbx::pml {

struct BufferPart {
    const Buffer *buffer = nullptr;
    std::size_t offset = 0;
    std::size_t size = 0;
};

// The records on their way to one process, in order. Those that cannot leave at once are collected in one
// message, the batch.
class SendQueue {
public:
    SendQueue(Worker &worker, Channel &channel) noexcept : worker_{worker}, channel_{channel} {}

    // Whether every record so far will arrive even if this process makes no more progress.
    bool is_clear() const noexcept { return batch_ == nullptr && channel_.drained(); }
    bool has_batch() const noexcept { return batch_ != nullptr; }
    // Whether put() would keep the copies in this process within their bound, with that much data.
    bool can_take(std::size_t data_size) const noexcept
    {
        return batch_ == nullptr || has_room() ||
               batch_->room() >= wire::padded(wire::max_prefix_size + data_size);
    }

    // Adds a record. Unless it goes straight into the peer's shared-memory queue, it leaves at a flush().
    template <Plain Body>
    void put(wire::Kind kind, const Body &body, BufferPart data = {})
    {
        if (!try_post(kind, body, data)) {
            append(kind, body, data);
        }
    }

    // Writes a record straight into the peer's shared-memory queue, if the peer has one and it has room.
    template <Plain Body>
    bool try_post(wire::Kind kind, const Body &body, BufferPart &data) noexcept
    {
        return batch_ == nullptr &&
               channel_.try_post(client_id, wire::padded(sizeof(wire::Prefix<Body>) + data.size),
                                 [&](std::byte *to) { return write(to, kind, body, data); });
    }

    // Gives UCX an eager record straight from the program's buffer, if UCX can send it before it returns.
    bool try_send_now(const wire::Envelope &envelope, Bytes data) noexcept
    {
        return batch_ == nullptr && wire::with_eager_body(envelope, [&](wire::Kind kind, const auto &body) {
                   return channel_.try_send_now(client_id, wire::prefix_for(kind, body, data.size()), data);
               });
    }

    // Flushes, and returns whether send_in_place may follow.
    bool prepare_in_place()
    {
        flush();
        return has_room() && channel_.can_send_in_place();
    }
    // Gives UCX a record whose data stays in the program's buffer, where UCX may read it until is_clear().
    template <Plain Body>
    void send_in_place(wire::Kind kind, const Body &body, Bytes data)
    {
        assert(batch_ == nullptr);
        channel_.send_in_place(worker_.new_message(client_id), wire::prefix_for(kind, body, data.size()),
                               data);
    }

    // The part of a buffer that the fragment at `offset` would hold.
    BufferPart next_fragment(const Buffer &buffer, std::size_t offset) const noexcept;
    // Sends a fragment unless it would have to wait, and returns how many bytes went. UCX may read the
    // buffer until is_clear().
    std::size_t try_stream(const wire::SendId &send_id, BufferPart data);

    void flush()
    {
        if (batch_ != nullptr && has_room()) {
            channel_.send(std::move(batch_));
        }
    }
    // For finalize: the batch must return to the worker's pool before the worker is destroyed.
    void discard() noexcept { batch_.reset(); }

private:
    // Eight messages in flight keep a network card busy. Further records are better off in a batch.
    bool has_room() const noexcept { return channel_.has_at_most_in_flight(7); }

    bool streams_in_place(const Buffer &buffer) const noexcept
    {
        return channel_.peer().is_across_tcp() && !channel_.uses_shm_queue() && is_one_block(buffer);
    }

    // Returns the record's size, and leaves in `data.size` how many bytes were packed. The header is written
    // last, because a receiver polls the cache line that holds it.
    template <Plain Body>
    static std::size_t write(std::byte *to, wire::Kind kind, const Body &body, BufferPart &data) noexcept
    {
        assert(data.size <= wire::max_record_data);
        if (data.size != 0) {
            data.size = pack(*data.buffer, data.offset, to + sizeof(wire::Prefix<Body>), data.size);
        }
        // Two stores, since reading back a whole Prefix would wait for all earlier stores to the queue.
        store(to + offsetof(wire::Prefix<Body>, body), body);
        store(to, wire::RecordHeader{kind, sizeof(wire::Prefix<Body>) + data.size});
        return wire::padded(sizeof(wire::Prefix<Body>) + data.size);
    }

    template <Plain Body>
    void append(wire::Kind kind, const Body &body, BufferPart &data)
    {
        make_room(wire::padded(sizeof(wire::Prefix<Body>) + data.size));
        batch_->extend(write(batch_->data() + batch_->size(), kind, body, data));
    }
    void make_room(std::size_t size);

    Worker &worker_;
    Channel &channel_;
    MessagePtr batch_;
};

// Recognises a burst: short nonblocking sends that follow each other closely, with no poll between them.
// Where each message costs a system call, it pays to hold the rest of a burst back and send it as one batch.
class Burst {
public:
    static constexpr std::size_t max_bytes = 4096;

    // Counts a send, and returns whether to hold it back. `round` changes whenever the worker is polled.
    bool continues(std::size_t bytes, std::uint64_t round) noexcept
    {
        length_ = bytes <= max_bytes && std::exchange(round_, round) == round ? length_ + 1 : 1;
        if (length_ < sent_at_once) {
            return false;
        }
        const auto now = Clock::now();
        return now - std::exchange(last_send_, now) < max_gap && length_ > sent_at_once;
    }

private:
    using Clock = std::chrono::steady_clock;

    // A halo exchange sends a few messages to each peer and then computes, so the first few leave at once.
    static constexpr std::uint64_t sent_at_once = 4;
    static constexpr std::chrono::microseconds max_gap{50}; // between two sends, with the system call

    std::uint64_t length_ = 0;
    std::uint64_t round_ = 0;
    Clock::time_point last_send_;
};

} // namespace nbx::pml
