// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/limits.hpp"

#include "opal/mca/common/nbx/util/descriptor.hpp"
#include "opal/mca/common/nbx/util/reserve.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <system_error>
#include <unistd.h>

namespace nbx {
namespace {

struct Resource {
    decltype(RLIMIT_NOFILE) id;
    const char *command;
    std::uint64_t shell_unit;
};

// In the order of Limit.
constexpr std::array resources{
    Resource{RLIMIT_NOFILE, "ulimit -n ", 1},
    Resource{RLIMIT_MEMLOCK, "ulimit -l ", 1024},
    Resource{RLIMIT_FSIZE, "ulimit -f ", 1024},
    Resource{RLIMIT_AS, "ulimit -v ", 1024},
};

std::uint64_t number_in_file(const std::string &path, std::uint64_t fallback)
{
    std::uint64_t number = 0;
    return std::ifstream{path} >> number ? number : fallback;
}

// The lowest limit among a control group and its ancestors.
std::uint64_t tightest(const std::string &root, std::string group, const std::string &file)
{
    std::uint64_t bytes = UINT64_MAX;
    for (group += '/'; !group.empty();) {
        group.erase(std::min(group.size() - 1, group.rfind('/')));
        bytes = std::min(bytes, number_in_file(std::string{root}.append(group).append(file), UINT64_MAX));
    }
    return bytes;
}

std::uint64_t control_group_memory()
{
    std::uint64_t bytes = UINT64_MAX;
    std::ifstream groups{"/proc/self/cgroup"};
    for (std::string line; std::getline(groups, line);) {
        const std::string group = line.substr(std::min(line.size(), line.find('/')));
        if (line.starts_with("0::")) {
            bytes = std::min(bytes, tightest("/sys/fs/cgroup", group, "/memory.max"));
        } else if (mentions(line, ":memory:")) {
            bytes = std::min(bytes, tightest("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
        }
    }
    return bytes;
}

bool may_open_files_of(std::int32_t pid)
{
    const std::string path = "/proc/" + std::to_string(pid) + "/exe";
    char first = 0;
    return readlink(path.c_str(), &first, 1) >= 0 || (errno != EACCES && errno != EPERM);
}

// The kernel checks permission before the address, so a null one will do.
bool may_attach_to(std::int32_t pid) noexcept
{
    char byte = 0;
    const iovec local{&byte, 1};
    const iovec remote{nullptr, 1};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) >= 0 || errno == EFAULT || errno == ESRCH;
}

bool attaching_needs_consent()
{
    return number_in_file("/proc/sys/kernel/yama/ptrace_scope", 0) == 1;
}

// Only a stack buffer is used, since there may be no mapping left for the heap to grow into.
std::uint64_t count_mappings() noexcept
{
    const Descriptor maps{open("/proc/self/maps", O_RDONLY | O_CLOEXEC)};
    std::array<char, 4096> lines{};
    std::uint64_t count = 0;
    for (ssize_t size = 0; (size = read(maps.get(), lines.data(), lines.size())) > 0;) {
        count += std::count(lines.begin(), lines.begin() + size, '\n');
    }
    return count;
}

std::uint64_t max_mappings() noexcept
{
    const Descriptor limit{open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC)};
    std::array<char, 32> digits{};
    return read(limit.get(), digits.data(), digits.size() - 1) > 0 ? std::strtoull(digits.data(), nullptr, 10)
                                                                   : UINT64_MAX;
}

Reason blame_memory_limit(Reason reason)
{
    constexpr unsigned slack = 8; // a few mappings may have been removed since the failure
    if (const std::uint64_t limit = max_mappings(); count_mappings() + slack >= limit) {
        MemoryReserve::spend(); // frees a mapping, without which malloc would fail below
        reason.cause = Cause::out_of_memory;
        reason.setting = text("vm.max_map_count=", limit);
        reason.fix = "This process has no mappings left. Raise the limit with sysctl.";
    } else if (reason.cause == Cause::out_of_memory && limit_on(Limit::address_space)) {
        reason.setting = name_limit(Limit::address_space);
    }
    return reason;
}

Reason as_shm_full(Reason reason)
{
    reason.cause = Cause::shm_full;
    reason.available = name_size(free_bytes_in_dev_shm().value_or(0)) + " free in /dev/shm";
    return reason;
}

} // namespace

std::optional<std::uint64_t> limit_on(Limit limit) noexcept
{
    rlimit value{};
    if (getrlimit(resources[static_cast<std::size_t>(limit)].id, &value) != 0 ||
        value.rlim_cur == RLIM_INFINITY) {
        return std::nullopt;
    }
    return value.rlim_cur;
}

std::string name_limit(Limit limit)
{
    const Resource &resource = resources[static_cast<std::size_t>(limit)];
    const auto value = limit_on(limit);
    return resource.command + (value ? std::to_string(*value / resource.shell_unit) : "unlimited");
}

std::size_t page_size() noexcept
{
    static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    return size;
}

std::uint64_t memory_capacity()
{
    static const std::uint64_t group = control_group_memory();
    struct sysinfo machine {};
    if (sysinfo(&machine) != 0) {
        return group;
    }
    const std::uint64_t unit = machine.mem_unit;
    return std::min(group, machine.totalram * unit) + machine.totalswap * unit;
}

std::optional<std::uint64_t> free_bytes_in_dev_shm() noexcept
{
    struct statvfs shm {};
    if (statvfs("/dev/shm", &shm) != 0) {
        return 0;
    }
    // A tmpfs without a size has no blocks to count.
    return shm.f_blocks == 0 ? std::nullopt : std::optional{std::uint64_t{shm.f_bavail} * shm.f_frsize};
}

bool is_dev_shm_small(std::size_t workers) noexcept
{
    constexpr std::uint64_t for_each_worker = std::uint64_t{10} << 20; // twice its queue and first buffers
    const std::uint64_t needed = for_each_worker * workers;
    return free_bytes_in_dev_shm().value_or(needed) < needed;
}

bool mentions_no_descriptors(std::string_view words) noexcept
{
    return mentions(words, "Too many open files") || mentions(words, "maximal number of files");
}

Reason blame_limit(Reason reason)
{
    const bool may_be_pinning =
        reason.cause == Cause::registration_failed || reason.cause == Cause::ucx_failed;
    // UCX often logs the cause at a level that is off, and returns only "Input/output error".
    if (mentions_no_descriptors(reason.words) ||
        (reason.cause == Cause::ucx_failed && check_spare_descriptors(1))) {
        reason.cause = Cause::descriptor_limit;
        reason.setting = name_limit(Limit::open_files);
    } else if (mentions(reason.words, "/dev/shm")) {
        reason = as_shm_full(std::move(reason));
    } else if (may_be_pinning && mentions(reason.words, "ibv_") && limit_on(Limit::locked_memory) &&
               (mentions(reason.words, "ulimit -l") || mentions(reason.words, "Cannot allocate memory"))) {
        reason.cause = Cause::locked_memory_limit;
        reason.setting = name_limit(Limit::locked_memory);
    } else if (reason.cause == Cause::out_of_memory || reason.cause == Cause::ucx_failed) {
        reason = blame_memory_limit(std::move(reason));
    }
    return reason;
}

// UCX's error names /dev/shm only if room runs out while it fills a file. If there was no room at all, the
// error names only the object that UCX was allocating.
Reason blame_dev_shm(Reason reason, std::size_t workers)
{
    const bool lacked_memory =
        mentions(reason.words, "mm_recv_desc") || mentions(reason.words, "receive FIFO");
    const bool is_to_blame = reason.cause == Cause::ucx_failed && lacked_memory && is_dev_shm_small(workers);
    return is_to_blame ? as_shm_full(std::move(reason)) : reason;
}

std::optional<Reason> check_spare_descriptors(unsigned needed)
{
    const std::uint64_t limit = limit_on(Limit::open_files).value_or(INT32_MAX);
    unsigned spare = 0;
    for (std::uint64_t number = limit; number != 0 && spare < needed; --number) {
        spare += fcntl(static_cast<int>(number - 1), F_GETFD) < 0 ? 1 : 0;
    }
    if (spare == needed) {
        return std::nullopt;
    }
    return Reason{Cause::descriptor_limit, "counting file descriptors",
                  "nbx and UCX need about " + std::to_string(needed) + ", and " + std::to_string(spare) +
                      " are left",
                  name_limit(Limit::open_files)};
}

bool is_writable(std::uintptr_t start, std::uint64_t size)
{
    std::ifstream maps{"/proc/self/maps"};
    if (!maps) {
        return start != 0;
    }
    const std::uint64_t end = start + size;
    for (std::string line; start < end && std::getline(maps, line);) {
        std::uintptr_t low = 0;
        std::uintptr_t high = 0;
        char dash = 0;
        std::string permissions;
        std::istringstream{line} >> std::hex >> low >> dash >> high >> permissions;
        if (low <= start && start < high && permissions.starts_with("rw")) {
            start = high;
        }
    }
    return start >= end;
}

bool may_attach(std::span<const std::int32_t> pids)
{
    if (prctl(PR_GET_DUMPABLE) == 0) {
        return false; // the others cannot reach us
    }
    // With ptrace_scope 1, a process becomes attachable only once it initialises UCX, which a peer may not
    // have done yet. Opening its files in /proc passes the same permission checks, except Yama's.
    const bool is_too_early = attaching_needs_consent();
    return std::all_of(pids.begin(), pids.end(), is_too_early ? may_open_files_of : may_attach_to);
}

bool needs_ucx_to_attach(std::int32_t pid)
{
    return !may_attach_to(pid) && attaching_needs_consent();
}

bool may_likely_attach()
{
    // Only the initial user namespace maps every id. In any other, each rank may have a namespace of its own.
    std::uint64_t inside = 0;
    std::uint64_t outside = 0;
    std::uint64_t mapped_ids = 0;
    if (std::ifstream map{"/proc/self/uid_map"};
        map >> inside >> outside >> mapped_ids && mapped_ids != UINT32_MAX) {
        return false;
    }
    return may_attach(std::array{getpid()});
}

Reason system_failure(std::string step)
{
    const int error = errno;
    return blame_limit({error == ENOMEM ? Cause::out_of_memory : Cause::system_failed, std::move(step),
                        std::generic_category().message(error)});
}

} // namespace nbx
