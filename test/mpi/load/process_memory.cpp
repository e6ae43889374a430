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
    std::string range;
    std::string access;
    std::uint64_t inode = 0;
    std::string path;
};

Mapping mapping_at(std::uintptr_t address)
{
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
        Mapping mapping;
        std::string unused;
        std::istringstream{line} >> mapping.range >> mapping.access >> unused >> unused >> mapping.inode >>
            mapping.path;
        if (address < std::stoull(mapping.range.substr(mapping.range.find('-') + 1), nullptr, 16)) {
            return mapping;
        }
    }
    return {};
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
    const Mapping mapping = mapping_at(reinterpret_cast<std::uintptr_t>(address));
    if (!mapping.access.ends_with('s')) {
        return 0;
    }
    if (shmid_ds segment{}; mapping.path.starts_with("/SYSV") &&
                            shmctl(static_cast<int>(mapping.inode), IPC_STAT, &segment) == 0) {
        return segment.shm_perm.mode & ACCESSPERMS;
    }
    if (struct stat file{}; stat(("/proc/self/map_files/" + mapping.range).c_str(), &file) == 0) {
        return file.st_mode & ACCESSPERMS;
    }
    return std::nullopt;
}

} // namespace nbx::test
