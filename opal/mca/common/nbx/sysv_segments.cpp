// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/sysv_segments.hpp"

#include <fstream>
#include <sstream>
#include <string>

#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {

// A segment is mapped as the file /SYSV<key>, whose inode is its id.
std::set<int> attached_sysv_segments()
{
    std::set<int> ids;
    std::ifstream maps{"/proc/self/maps"};
    for (std::string line; std::getline(maps, line);) {
        std::string skipped;
        int id = 0;
        if (line.find(" /SYSV") != std::string::npos &&
            std::istringstream{line} >> skipped >> skipped >> skipped >> skipped >> id) {
            ids.insert(id);
        }
    }
    return ids;
}

void close_new_sysv_segments(const std::set<int> &earlier)
{
    for (const int id : attached_sysv_segments()) {
        shmid_ds segment{};
        if (!earlier.contains(id) && shmctl(id, IPC_STAT, &segment) == 0 && segment.shm_cpid == getpid()) {
            segment.shm_perm.mode &= S_IRWXU;
            shmctl(id, IPC_SET, &segment); // a segment's creator is never refused
        }
    }
}

} // namespace nbx
