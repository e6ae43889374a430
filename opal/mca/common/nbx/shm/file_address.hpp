// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

namespace nbx {

// Names an open file through /proc. Such a file needs no name in a file system, so it vanishes with the
// last process that has it open, and only that process's user can reach it.
struct FileAddress {
    std::int32_t pid = 0;
    std::int32_t descriptor = -1;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
};

FileAddress address_of_file(const Descriptor &file) noexcept;
// Opens a file of a process on this host, for reading and writing.
Result<Descriptor> reopen(const FileAddress &address);

} // namespace nbx
