#include "load/process_memory.hpp"

#include <malloc.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace nbx::test {
namespace {

std::size_t status_bytes(const std::string &field)
{
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word && word != field;) {
    }
    std::size_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
}

struct Mapping {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    std::string access;
    std::uint64_t inode = 0;
    std::string path;
};

std::vector<Mapping> mappings()
{
    std::vector<Mapping> all;
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
        Mapping &mapping = all.emplace_back();
        char dash = 0;
        std::string unused;
        std::istringstream{line} >> std::hex >> mapping.start >> dash >> mapping.end >> mapping.access >>
            unused >> unused >> std::dec >> mapping.inode >> mapping.path;
    }
    return all;
}

std::optional<mode_t> permissions_of(const Mapping &mapping)
{
    if (!mapping.access.ends_with('s')) {
        return 0;
    }
    if (shmid_ds segment{}; mapping.path.starts_with("/SYSV") &&
                            shmctl(static_cast<int>(mapping.inode), IPC_STAT, &segment) == 0) {
        return segment.shm_perm.mode & ACCESSPERMS;
    }
    std::ostringstream link;
    link << "/proc/self/map_files/" << std::hex << mapping.start << '-' << mapping.end;
    if (struct stat file{}; stat(link.str().c_str(), &file) == 0) {
        return file.st_mode & ACCESSPERMS;
    }
    return std::nullopt;
}

} // namespace

MemoryGrowth::MemoryGrowth()
{
    malloc_trim(0);                                // or what earlier tests freed would hide the growth
    std::ofstream{"/proc/self/clear_refs"} << "5"; // resets the peak
    start_ = status_bytes("VmRSS:");
}

std::size_t MemoryGrowth::peak_bytes() const
{
    return std::max(status_bytes("VmHWM:"), start_) - start_;
}

std::optional<mode_t> permissions_at(const void *address)
{
    for (const Mapping &mapping : mappings()) {
        if (reinterpret_cast<std::uintptr_t>(address) < mapping.end) {
            return permissions_of(mapping);
        }
    }
    return std::nullopt;
}

std::vector<std::optional<mode_t>> permissions_of_files(std::string_view prefix)
{
    std::vector<std::optional<mode_t>> found;
    for (const Mapping &mapping : mappings()) {
        if (mapping.path.starts_with(prefix)) {
            found.push_back(permissions_of(mapping));
        }
    }
    return found;
}

} // namespace nbx::test
