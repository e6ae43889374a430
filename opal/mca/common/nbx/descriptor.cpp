// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {

Descriptor::~Descriptor()
{
    if (number_ >= 0) {
        close(number_);
    }
}

Result<Descriptor> Descriptor::reopen(const FileAddress &address)
{
    const std::string path =
        "/proc/" + std::to_string(address.pid) + "/fd/" + std::to_string(address.descriptor);
    struct stat file {};
    if (stat(path.c_str(), &file) != 0) {
        return system_failure("looking up " + path);
    }
    // From another PID namespace the same path leads to a stranger's file, which we must not open.
    if (file.st_dev != address.device || file.st_ino != address.inode) {
        return Reason{Cause::not_one_host, "looking up " + path, "it belongs to another process"};
    }
    Descriptor reopened{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    if (!reopened) {
        return system_failure("opening " + path);
    }
    return reopened;
}

FileAddress Descriptor::address() const noexcept
{
    struct stat file {};
    if (fstat(number_, &file) != 0) {
        return {};
    }
    return {getpid(), number_, file.st_dev, file.st_ino};
}

} // namespace nbx
