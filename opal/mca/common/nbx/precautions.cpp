// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/precautions.hpp"

#include "opal/mca/common/nbx/ucx_catalogue.hpp"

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
    // posix fills a named file for each worker before it unlinks it, so a kill meanwhile leaves that behind.
    // It also needs room in /dev/shm, and ranks that may open each other's files.
    if (wanted.allows("posix") && wanted.allows("sysv")) {
        wanted.forbid("posix");
        remarks.emplace_back("posix is left out: sysv does the same work without files");
    }
    return {remarks.empty() ? "" : wanted.text(), remarks};
}

} // namespace nbx
