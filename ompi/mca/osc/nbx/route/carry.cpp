// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/route/transfer.hpp"

namespace nbx::osc {

Status carry(Window &window, Target &target, Transfer &transfer, const Span &span)
{
    if (window.uses_ucx_atomics() && suits_ucx_atomics(transfer)) {
        return carry_by_ucx_atomics(window, target, transfer);
    }
    if (suits_split_copy(window, target, transfer)) {
        bool carried = false;
        if (Status status = carry_by_split_copy(window, target, transfer, carried); carried || !status.ok()) {
            return status;
        }
    }
    if (target.is_mapped) {
        carry_mapped(window, target, transfer);
        return {};
    }
    if (suits_rma(target, transfer, span, target.largest_batched)) {
        return carry_by_rma(window, target, transfer);
    }
    return carry_by_message(window, target, transfer);
}

} // namespace nbx::osc
