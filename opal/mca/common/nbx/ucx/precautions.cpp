// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/precautions.hpp"

#include "opal/mca/common/nbx/ucx/catalogue.hpp"

#include <fstream>
#include <sstream>
#include <string>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {

// We ask UCX for UCX_TLS, since the value may come from its configuration file.
Result<Precautions> take_precautions(bool may_attach)
{
    const auto config = read_ucp_settings();
    if (!config) {
        return config.reason();
    }
    const auto wanted = value_in(config->get(), "TLS");
    if (!wanted) {
        return wanted.reason();
    }
    return precautions_for(wanted->empty() ? TransportList{} : TransportList::parse(*wanted), may_attach);
}

Precautions precautions_for(TransportList wanted, bool may_attach)
{
    Names remarks;
    if (!may_attach && wanted.allows("cma")) {
        wanted.forbid("cma");
        remarks.emplace_back("cma is left out: cross-memory attach is forbidden between this host's ranks");
    }
    // posix fills a named file for each worker before unlinking it, so a kill can leave that file behind. It
    // also needs room in /dev/shm, and ranks that may open each other's files.
    if (wanted.allows("posix") && wanted.allows("sysv")) {
        wanted.forbid("posix");
        remarks.emplace_back("posix is left out: sysv does the same work without files");
    }
    return {remarks.empty() ? "" : wanted.text(), remarks};
}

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
