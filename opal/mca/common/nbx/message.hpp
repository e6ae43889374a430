// SPDX-License-Identifier: BSD-3-Clause
// Buffers for outgoing messages.
#pragma once

#include "opal/mca/common/nbx/bytes.hpp"
#include "opal/mca/common/nbx/reserve.hpp"

#include <array>
#include <memory>
#include <utility>

namespace nbx {

// Room for 32 KiB of data and the records that describe it.
inline constexpr std::size_t message_capacity = (std::size_t{32} << 10) + 256;

// Whose a message is. Each service's messages keep their own order.
enum class Service : std::uint8_t { one_sided, point_to_point };
inline constexpr std::size_t service_count = 2;

class MessagePool;

class Message {
public:
    struct Recycle {
        void operator()(Message *message) const noexcept;
    };

    Service service() const noexcept { return service_; }
    std::size_t size() const noexcept { return size_; }
    std::size_t room() const noexcept { return message_capacity - size_; }
    std::byte *data() noexcept { return bytes_.data(); }
    Bytes bytes() const noexcept { return {bytes_.data(), size_}; }

    // The caller has checked room(), and fills the bytes returned.
    std::byte *extend(std::size_t size) noexcept
    {
        std::byte *added = data() + size_;
        size_ += size;
        return added;
    }
    void append(Bytes bytes) noexcept { std::copy(bytes.begin(), bytes.end(), extend(bytes.size())); }

    // Space for a carrier's header, which must live as long as the send.
    std::array<std::byte, 64> envelope;

private:
    friend class MessagePool;
    friend class Channel;
    explicit Message(MessagePool &pool) noexcept : pool_{&pool} {} // NOLINT(*-member-init): filled as used

    MessagePool *pool_;
    Message *next_spare_ = nullptr;
    void *sender_ = nullptr; // the channel, while UCX has the message
    std::size_t size_ = 0;
    Service service_{};
    alignas(64) std::array<std::byte, message_capacity> bytes_;
};

using MessagePtr = std::unique_ptr<Message, Message::Recycle>;

// Keeps buffers for reuse, so that a steady stream allocates nothing. It outlives its messages.
class MessagePool {
public:
    MessagePool() = default;
    MessagePool(const MessagePool &) = delete;
    MessagePool &operator=(const MessagePool &) = delete;
    ~MessagePool()
    {
        while (spare_ != nullptr) {
            delete std::exchange(spare_, spare_->next_spare_);
        }
    }

    MessagePtr take(Service service)
    {
        Message *message = spare_;
        if (message == nullptr) [[unlikely]] {
            message = with_reserve([this] { return new Message{*this}; });
        } else {
            --spare_count_;
            spare_ = message->next_spare_;
        }
        message->service_ = service;
        return MessagePtr{message};
    }

private:
    friend struct Message::Recycle;
    static constexpr unsigned most_spare = 128;

    void recycle(Message *message) noexcept
    {
        if (spare_count_ == most_spare) [[unlikely]] {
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
