// SPDX-License-Identifier: BSD-3-Clause
// Sends and receives: their data, and their end.
#pragma once

#include "ompi/mca/pml/nbx/glue/services.h"
#include "ompi/mca/pml/nbx/queue.hpp"
#include "opal/mca/common/nbx/block_copy.hpp"
#include "opal/mca/common/nbx/bytes.hpp"

#include <algorithm>
#include <utility>

namespace nbx::pml {

using Operation = nbx_operation_t;
using Buffer = nbx_buffer_t;

inline void count(nbx_pml_counter_t counter) noexcept
{
    ++nbx_pml_counters[counter];
}

inline bool is_one_block(const Buffer &buffer) noexcept
{
    return buffer.block == 0 && buffer.convertor == nullptr;
}

std::size_t pack_scattered(const Buffer &buffer, std::size_t offset, std::byte *to,
                           std::size_t bytes) noexcept;
void unpack_scattered(const Buffer &buffer, std::size_t offset, Bytes data) noexcept;

// Both go through a buffer from its start, without gaps. Packing returns how many of the bytes it took, which
// is all of them when they are the buffer's last. Unpacking drops what does not fit.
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

// Completing a request can run its callback, so it waits for a thread of the program that has let go of the
// worker.
class Finished {
public:
    void add(Operation &operation) noexcept
    {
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
