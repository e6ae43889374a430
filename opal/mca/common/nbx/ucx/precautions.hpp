// SPDX-License-Identifier: BSD-3-Clause
// Where nbx is more careful than UCX: transports that it leaves out, and who may attach to SysV segments.
#pragma once

#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/report/reason.hpp"

#include <set>

namespace nbx {

struct Precautions {
    std::string transports; // to use in place of UCX_TLS; empty if that will do
    Names remarks;          // what was left out, and why
};

// `may_attach` says whether this host's ranks may use cross-memory attach on each other.
Result<Precautions> take_precautions(bool may_attach);
Precautions precautions_for(TransportList wanted, bool may_attach);

// UCX makes its SysV segments writable by the user's whole group. They hold a worker's receive queue, and
// whoever can write to that can put to any address in the process.
std::set<int> attached_sysv_segments();

// Leaves only their owner's rights on the segments that this process has made since `earlier` was taken.
void close_new_sysv_segments(const std::set<int> &earlier);

} // namespace nbx
