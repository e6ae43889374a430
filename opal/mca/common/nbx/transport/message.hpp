// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/queue.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"
#include "opal/mca/common/nbx/util/reserve.hpp"

#include <array>
#include <cassert>
#include <memory>
#include <utility>

namespace nbx {

class MessagePool;

class Message {
public:
    struct Recycle {
        void operator()(Message *message) const noexcept;
    };

    ClientId client_id() const noexcept { return client_; }
    std::size_t size() const noexcept { return size_; }
    std::size_t room() const noexcept { return message_capacity - size_; }
    std::byte *data() noexcept { return bytes_.data(); }
    Bytes bytes() const noexcept { return {bytes_.data(), size_}; }

    // Returns the added bytes, for the caller to fill.
    std::byte *extend(std::size_t size) noexcept
    {
        assert(size <= room());
        std::byte *added = data() + size_;
        size_ += size;
        return added;
    }
    void append(Bytes bytes) noexcept { std::copy(bytes.begin(), bytes.end(), extend(bytes.size())); }

    // The active message's header is kept here, because UCX may read it until the send completes.
    std::array<std::byte, 96> am_header;

private:
    friend class MessagePool;
    friend class Channel;
    explicit Message(MessagePool &pool) noexcept : pool_{&pool} {} // NOLINT(*-member-init): filled as used

    MessagePool *pool_;
    Message *next_spare_ = nullptr;
    void *sender_ = nullptr; // the channel, while UCX has the message
    std::size_t size_ = 0;
    ClientId client_{};
    alignas(64) std::array<std::byte, message_capacity> bytes_;
};

using MessagePtr = std::unique_ptr<Message, Message::Recycle>;

// Keeps buffers for reuse, so that a steady stream allocates nothing. It outlives its messages.
class MessagePool : Immovable {
public:
    ~MessagePool()
    {
        while (spare_ != nullptr) {
            delete std::exchange(spare_, spare_->next_spare_);
        }
    }

    MessagePtr take(ClientId client_id)
    {
        Message *message = spare_;
        if (message == nullptr) [[unlikely]] {
            message = with_reserve([this] { return new Message{*this}; });
        } else {
            --spare_count_;
            spare_ = message->next_spare_;
        }
        message->client_ = client_id;
        return MessagePtr{message};
    }

private:
    friend struct Message::Recycle;
    static constexpr unsigned max_spare = 128;

    void recycle(Message *message) noexcept
    {
        if (spare_count_ == max_spare) [[unlikely]] {
            delete message;
            return;
        }
        ++spare_count_;
        message->size_ = 0;
        message->next_spare_ = std::exchange(spare_, message);
    }

    Message *spare_ = nullptr;
    unsigned spare_count_ = 0;
};

inline void Message::Recycle::operator()(Message *message) const noexcept
{
    message->pool_->recycle(message);
}

} // namespace nbx
