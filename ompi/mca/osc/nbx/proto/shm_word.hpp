// SPDX-License-Identifier: BSD-3-Clause
// The shm protocol's commonest accumulates, on one element of 4 or 8 bytes. Without a call to a kernel, they
// need no stack frame.
#pragma once

#include "ompi/mca/osc/nbx/datatype/reduce.hpp"
#include "ompi/mca/osc/nbx/lock/striped_lock.hpp"

#include <bit>

namespace nbx::osc {

// The arguments of an accumulate on one element. `result` is null if nothing is fetched, and `compare` unless
// it is a compare-and-swap.
struct WordUpdate {
    Reduction reduction;
    const void *source;
    const void *compare;
    void *result;
};

// `Word` is the unsigned type of the element's size. False if the operation needs a kernel, or would have to
// wait.
template <typename Word>
[[gnu::always_inline]] inline bool try_update_word(StripedLock::Stripe &stripe, std::byte *element,
                                                   const WordUpdate &update) noexcept
{
    using Float = std::conditional_t<sizeof(Word) == sizeof(double), double, float>;
    constexpr nbx_element_t floating =
        sizeof(Word) == sizeof(double) ? NBX_ELEMENT_DOUBLE : NBX_ELEMENT_FLOAT;
    const auto [op, type] = update.reduction;
    const bool adds_integers = op == NBX_OP_SUM && traits_of(update.reduction).is_integer;
    if (!adds_integers && op != NBX_OP_REPLACE && op != NBX_OP_NO_OP &&
        !(op == NBX_OP_SUM && type == floating)) {
        return false;
    }

    if (!stripe.try_lock()) [[unlikely]] {
        return false;
    }
    const auto old = load<Word>(element);
    if (adds_integers) {
        store<Word>(element, old + load<Word>(update.source));
    } else if (op == NBX_OP_SUM) {
        store(element, std::bit_cast<Float>(old) + load<Float>(update.source));
    } else if (op == NBX_OP_REPLACE && (update.compare == nullptr || old == load<Word>(update.compare))) {
        store(element, load<Word>(update.source));
    }
    stripe.unlock();
    if (update.result != nullptr) {
        store(update.result, old);
    }
    return true;
}

} // namespace nbx::osc
