// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/host_register.hpp"

#include "ompi/mca/osc/nbx/base/types.h"
#include "opal/mca/common/nbx/config/limits.hpp"

#include <array>
#include <climits>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace nbx::osc {
namespace {

using Path = std::array<char, PATH_MAX>;

// Nothing on a host with too few ranks to gain.
std::optional<Path> path_of_register() noexcept
{
    constexpr std::uint32_t min_ranks = 8;
    const char *directory = nbx_job_directory();
    if (directory == nullptr || nbx_local_peer_count() + 1 < min_ranks) {
        return std::nullopt;
    }
    Path path{};
    std::snprintf(path.data(), path.size(), "%s/osc-nbx-%x", directory,
                  static_cast<unsigned>(nbx_own_name() >> 32));
    return path;
}

Descriptor open_register(int flags) noexcept
{
    const auto path = path_of_register();
    return path ? Descriptor{open(path->data(), flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR)}
                : Descriptor{};
}

std::uint64_t offset_of(nbx_process_name_t process) noexcept
{
    return nbx_rank_in_job(process) * sizeof(HostRegister::Entry);
}

} // namespace

void HostRegister::sign() noexcept
{
    const Entry entry{NBX_OSC_WIRE_VERSION, getpid()};
    const std::uint64_t offset = offset_of(nbx_own_name());
    const Descriptor file = open_register(O_WRONLY | O_CREAT);
    // Writing past this limit raises SIGXFSZ.
    if (file && offset + sizeof entry <= limit_on(Limit::file_size).value_or(UINT64_MAX)) {
        [[maybe_unused]] const ssize_t written =
            pwrite(file.get(), &entry, sizeof entry, static_cast<off_t>(offset));
    }
}

void HostRegister::remove() noexcept
{
    if (const auto path = path_of_register()) {
        unlink(path->data());
    }
}

HostRegister::HostRegister() noexcept : file_{open_register(O_RDONLY)} {}

std::optional<HostRegister::Entry> HostRegister::find(nbx_process_name_t process) const noexcept
{
    Entry entry{};
    const bool is_there =
        file_ && nbx_is_in_own_job(process) &&
        pread(file_.get(), &entry, sizeof entry, static_cast<off_t>(offset_of(process))) == sizeof entry &&
        entry.wire_version != 0 && entry.pid != 0;
    return is_there ? std::optional{entry} : std::nullopt;
}

} // namespace nbx::osc
