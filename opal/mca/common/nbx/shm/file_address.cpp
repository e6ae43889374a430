// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/file_address.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace nbx {

FileAddress address_of_file(const Descriptor &file) noexcept
{
    struct stat status {};
    if (fstat(file.get(), &status) != 0) {
        return {};
    }
    return {getpid(), file.get(), status.st_dev, status.st_ino};
}

Result<Descriptor> reopen(const FileAddress &address)
{
    const std::string path =
        "/proc/" + std::to_string(address.pid) + "/fd/" + std::to_string(address.descriptor);
    struct stat file {};
    if (stat(path.c_str(), &file) != 0) {
        return system_failure("looking up " + path);
    }
    // In another PID namespace this path names an unrelated process's file, which we must not open.
    if (file.st_dev != address.device || file.st_ino != address.inode) {
        return Reason{Cause::not_one_host, "looking up " + path, "it belongs to another process"};
    }
    Descriptor reopened{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    if (!reopened) {
        return system_failure("opening " + path);
    }
    return reopened;
}

} // namespace nbx
