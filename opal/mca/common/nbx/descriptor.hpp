// SPDX-License-Identifier: BSD-3-Clause
// File descriptors, and how another process on this host reopens one.
#pragma once

#include "opal/mca/common/nbx/reason.hpp"

#include <cstdint>
#include <utility>

namespace nbx {

// Names an open file through /proc. Such a file needs no name in a file system, so it vanishes with the
// last process that has it open, and only that process's user can reach it.
struct FileAddress {
    std::int32_t pid = 0;
    std::int32_t descriptor = -1;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
};

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) noexcept : number_{number} {}
    Descriptor(Descriptor &&other) noexcept : number_{std::exchange(other.number_, -1)} {}
    Descriptor &operator=(Descriptor &&other) noexcept
    {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    // Opens a file of a process on this host, for reading and writing.
    static Result<Descriptor> reopen(const FileAddress &address);

    explicit operator bool() const noexcept { return number_ >= 0; }
    int get() const noexcept { return number_; }
    FileAddress address() const noexcept;

private:
    int number_ = -1;
};

} // namespace nbx
