// SPDX-License-Identifier: BSD-3-Clause
// Transports that UCX would take, and that nbx is better off without.
#pragma once

#include "opal/mca/common/nbx/reason.hpp"
#include "opal/mca/common/nbx/transport_list.hpp"

namespace nbx {

struct Precautions {
    std::string transports; // to use in place of UCX_TLS; empty if that will do
    Names remarks;          // what was left out, and why
};

// `may_attach` is about this host's other ranks.
Result<Precautions> take_precautions(bool may_attach);
Precautions precautions_for(TransportList wanted, bool may_attach);

} // namespace nbx
