// SPDX-License-Identifier: BSD-3-Clause
// Frames from the ranks on rank 0's host, in shared memory.
//
// The collector empties the log before it takes any frame from a socket. So a frame in the log is as good as
// taken, and its rank need not wait for an answer.
#pragma once

#include "ompi/mca/osc/nbx/check/calls.hpp"
#include "opal/mca/common/nbx/shm/file_address.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <memory>

namespace nbx::osc::check {

class HostLog {
public:
    struct EntryHeader {
        Rank rank = 0;
        std::uint32_t size = 0;
        std::uint32_t is_awaited = 0;
    };

    // Either may fail, and gives a log that is always full.
    static HostLog create();
    static HostLog open(const FileAddress &address);

    explicit operator bool() const noexcept { return shared_ != nullptr; }
    FileAddress address() const noexcept { return address_of_file(file_); }

    bool try_append(Rank rank, Bytes body, bool is_awaited) noexcept;
    // Moves the entries out. Each is a header and a body.
    void take_all(Blob &entries);
    // From now on, every rank has to ask.
    void close() noexcept;

private:
    struct Shared;
    struct Unmap {
        void operator()(Shared *shared) const noexcept;
    };

    void map(const Descriptor &file) noexcept;

    Descriptor file_; // in the collector
    std::unique_ptr<Shared, Unmap> shared_;
};

} // namespace nbx::osc::check
