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

inline bool is_one_block(const Buffer &buffer) noexcept
{
    return buffer.block == 0 && buffer.convertor == nullptr;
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
        copy_bytes(to, buffer.base + offset, bytes);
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
        copy_bytes(buffer.base + offset, data.data(), data.size());
    } else {
        unpack_scattered(buffer, offset, data);
    }
}

// Collects the operations whose requests are to be completed. Completing one can run a callback that calls
// MPI, so a thread of the program does that later, after it has released the worker lock.
class FinishedOperations {
public:
    void add(Operation &operation) noexcept
    {
        assert(!operation.is_finished && !operation.is_posted);
        operation.is_finished = true;
        if (operation.has_request) {
            requests_.push(operation);
        }
    }
    bool has_requests() const noexcept { return !requests_.empty(); }
    Queue<Operation> take_requests() noexcept { return std::exchange(requests_, {}); }

private:
    Queue<Operation> requests_;
};

} // namespace nbx::pml
