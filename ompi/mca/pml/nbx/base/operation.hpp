// SPDX-License-Identifier: BSD-3-Clause
// Sends and receives: packing and unpacking their buffers, and completing them.
#pragma once

#include "ompi/mca/pml/nbx/base/globals.hpp"
#include "ompi/mca/pml/nbx/base/queue.hpp"
#include "opal/mca/common/nbx/util/block_copy.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <algorithm>
#include <utility>

namespace nbx::pml {

using Operation = nbx_operation_t;
using Buffer = nbx_pml_buffer_t;

// Of host memory.
inline bool is_one_block(const Buffer &buffer) noexcept
{
    return buffer.block == 0 && buffer.convertor == nullptr && !buffer.is_on_device;
}

inline bool is_device_block(const Buffer &buffer) noexcept
{
    return buffer.is_on_device && buffer.convertor == nullptr;
}

inline Buffer buffer_of(Bytes bytes) noexcept
{
    return {
        const_cast<char *>(reinterpret_cast<const char *>(bytes.data())), bytes.size(), 0, 0, nullptr, false};
}

inline Bytes bytes_in(const Buffer &one_block) noexcept
{
    return std::as_bytes(std::span{one_block.base, one_block.size});
}

void copy_long_part(void *to, const void *from, std::size_t bytes) noexcept;

// Copies between a buffer and a message, which another core has often just read or written.
inline void copy_part(void *to, const void *from, std::size_t bytes) noexcept
{
    constexpr std::size_t min_long_part = 8192;
    if (bytes >= min_long_part) {
        copy_long_part(to, from, bytes);
    } else {
        copy_bytes(to, from, bytes);
    }
}

std::size_t pack_scattered(const Buffer &buffer, std::size_t offset, std::byte *to,
                           std::size_t bytes) noexcept;
void unpack_scattered(const Buffer &buffer, std::size_t offset, Bytes data) noexcept;

// A convertor keeps its own position, so both calls must go through a buffer in order and without gaps.
// pack returns how many bytes it took. A convertor may stop short, unless the bytes are the buffer's last.
// unpack drops what does not fit.
inline std::size_t pack(const Buffer &buffer, std::size_t offset, std::byte *to, std::size_t bytes) noexcept
{
    if (!is_one_block(buffer)) {
        return pack_scattered(buffer, offset, to, bytes);
    }
    if (bytes != 0) {
        copy_part(to, buffer.base + offset, bytes);
    }
    return bytes;
}

inline void unpack(const Buffer &buffer, std::size_t offset, Bytes data) noexcept
{
    if (offset >= buffer.size || data.empty()) {
        return;
    }
    data = data.first(std::min(data.size(), buffer.size - offset));
    if (is_one_block(buffer)) {
        copy_part(buffer.base + offset, data.data(), data.size());
    } else {
        unpack_scattered(buffer, offset, data);
    }
}

// Collects the operations whose requests are to be completed. Completing one can run a callback that calls
// MPI, so a thread of the program does that later, after it has released the worker lock.
class FinishedOperations {
public:
    // Each operation is announced when it starts.
    void expect(const Operation &operation) noexcept
    {
        if (operation.buffer.is_on_device) [[unlikely]] {
            ++unfinished_on_devices_;
        }
    }
    void add(Operation &operation) noexcept
    {
        assert(!operation.is_finished && !operation.is_posted && !operation.is_waiting);
        operation.is_finished = true;
        if (operation.buffer.is_on_device) [[unlikely]] {
            --unfinished_on_devices_;
        }
        if (operation.has_request) {
            requests_.push(operation);
            has_attached_ |= operation.attached != nullptr;
        }
    }
    bool expects_device_operations() const noexcept { return unfinished_on_devices_ != 0; }
    bool has_requests() const noexcept { return !requests_.empty(); }

    // The room of buffered sends is freed here, under the worker lock. Otherwise another thread could see the
    // reply to such a send, and find the room still taken.
    Queue<Operation> take_requests() noexcept
    {
        if (std::exchange(has_attached_, false)) [[unlikely]] {
            for (Operation *operation = requests_.front(); operation != nullptr;
                 operation = operation->next) {
                nbx_pml_release_attached(operation);
            }
        }
        return std::exchange(requests_, {});
    }

private:
    Queue<Operation> requests_;
    std::size_t unfinished_on_devices_ = 0;
    bool has_attached_ = false;
};

} // namespace nbx::pml
