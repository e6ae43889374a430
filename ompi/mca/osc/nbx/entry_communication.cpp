// SPDX-License-Identifier: BSD-3-Clause
// The communication calls. Each quick form serves an admitted target from decisions made earlier, and leaves
// all else, errors included, to the general form.
#include "ompi/mca/osc/nbx/access.hpp"
#include "ompi/mca/osc/nbx/glue/core.h"
#include "ompi/mca/osc/nbx/route/transfer.hpp"

using namespace nbx;
using namespace nbx::osc;

namespace {

// One operation on one block, as the quick forms take it.
struct Quick {
    nbx_verb_t verb;
    Reduction reduction;
    const void *source;
    const void *compare;
    void *result;
    std::size_t bytes;
    int rank;
    std::ptrdiff_t displacement;
};

const char *name_of(nbx_verb_t verb) noexcept
{
    switch (verb) {
    case NBX_PUT: return "MPI_Put";
    case NBX_GET: return "MPI_Get";
    case NBX_ACCUMULATE: return "MPI_Accumulate";
    case NBX_GET_ACCUMULATE: return "MPI_Fetch_and_op";
    default: return "MPI_Compare_and_swap";
    }
}

[[gnu::noinline]] int in_general(Window &window, const Quick &quick) noexcept
{
    const wire::Record kind{.verb = static_cast<std::uint8_t>(quick.verb), .reduction = quick.reduction};
    const nbx_access_t call{name_of(quick.verb),
                            quick.verb,
                            quick.reduction,
                            {quick.source, kind.operand_factor() != 0 ? quick.bytes : 0, nullptr},
                            {quick.result, kind.fetches() ? quick.bytes : 0, nullptr},
                            {nullptr, quick.bytes, nullptr},
                            quick.compare,
                            quick.rank,
                            quick.displacement,
                            nullptr};
    return nbx_access(&window, &call);
}

// Above this, the general form cuts an operation into pieces.
constexpr std::size_t largest_quick_record = 2048;

[[gnu::always_inline]] inline bool try_batch(Window &window, Target &target, const Quick &quick) noexcept
try {
    Address offset = 0;
    if (!target.locate(quick.displacement, quick.bytes, offset)) [[unlikely]] {
        return false;
    }
    const wire::Record record{static_cast<std::uint8_t>(quick.verb),
                              quick.reduction,
                              0,
                              static_cast<std::uint16_t>(quick.bytes),
                              0,
                              offset};
    const std::size_t size = sizeof record + round_up(record.operand_bytes(), wire::alignment);
    if (quick.bytes > largest_quick_record ||
        !window.make_room(target, size, record.fetches() ? quick.bytes : 0)) {
        return false;
    }
    if (record.fetches()) {
        target.outbox.expect(quick.result, quick.bytes, nullptr);
    }
    std::byte *out = target.outbox.extend(size);
    store(out, record);
    if (quick.verb != NBX_GET && record.operand_factor() != 0) {
        copy_bytes(out + sizeof record, quick.source, quick.bytes);
    }
    if (quick.verb == NBX_COMPARE_AND_SWAP) {
        copy_bytes(out + sizeof record + quick.bytes, quick.compare, quick.bytes);
    }
    window.counters().add_message(quick.bytes);
    return true;
} catch (const std::bad_alloc &) {
    return false;
}

// This comes after the call and out of line, so that the transfer starts sooner.
template <nbx_verb_t verb>
[[gnu::noinline]] void note_started(Target &target, void *request, std::size_t bytes) noexcept
{
    target.rma.note_started(request, verb == NBX_PUT, bytes, nullptr);
    target.window.note_unflushed(target);
    target.window.counters().add(verb == NBX_PUT ? Counter::rma_puts : Counter::rma_gets);
    target.window.counters().add(Counter::rma_bytes, bytes);
}

[[gnu::always_inline]] inline bool try_rma(Window & /*window*/, Target &target, const Quick &quick) noexcept
{
    Address offset = 0;
    if (!target.rma.is_open() || !target.locate(quick.displacement, quick.bytes, offset)) [[unlikely]] {
        return false;
    }
    if (quick.verb == NBX_PUT) {
        note_started<NBX_PUT>(target, target.rma.put(quick.source, quick.bytes, offset), quick.bytes);
    } else {
        note_started<NBX_GET>(target, target.rma.get(quick.result, quick.bytes, offset), quick.bytes);
    }
    return true;
}

[[gnu::always_inline]] inline bool try_mapped(Window &window, Target &target, const Quick &quick) noexcept
{
    Address offset = 0;
    if (!target.locate(quick.displacement, quick.bytes, offset)) [[unlikely]] {
        return false;
    }
    window.counters().add_mapped(quick.bytes);
    std::byte *block = pointer_to(target.mapped_base + offset);
    if (quick.verb == NBX_PUT) {
        copy_bytes(block, quick.source, quick.bytes);
        return true;
    }
    if (quick.verb == NBX_GET) {
        copy_bytes(quick.result, block, quick.bytes);
        return true;
    }
    const std::lock_guard atomicity{target.control->accumulate_lock};
    if (quick.verb == NBX_COMPARE_AND_SWAP) {
        compare_and_swap(block, quick.source, quick.compare, quick.result, quick.bytes);
        return true;
    }
    if (quick.verb == NBX_GET_ACCUMULATE) {
        copy_bytes(quick.result, block, quick.bytes);
    }
    kernel_for(quick.reduction)(block, 0, static_cast<const std::byte *>(quick.source), 0, quick.bytes, 1);
    return true;
}

// A copy that is long enough to share with the target is left to the general form.
[[gnu::always_inline]] inline bool try_cross_memory(Window &window, Target &target,
                                                    const Quick &quick) noexcept
{
    Address offset = 0;
    return quick.bytes < SplitCopy::shortest && target.locate(quick.displacement, quick.bytes, offset) &&
           target.is_granted() &&
           copy_across_memory(window, target, quick.verb, address_of(quick.result), {offset, quick.bytes});
}

using Attempt = bool(Window &, Target &, const Quick &) noexcept;

// Waiting for the ownership is left to the general form.
template <Attempt attempt>
[[gnu::always_inline]] inline bool as_owner(Window &window, Target &target, const Quick &quick) noexcept
{
    if (!window.ownership().try_lock()) [[unlikely]] {
        return false;
    }
    const bool is_done = attempt(window, target, quick);
    target.window.ownership().unlock(); // the same window, without a register kept for it
    return is_done;
}

[[gnu::always_inline]] inline int update(nbx_window_t *handle, const Quick &quick) noexcept
{
    Window &window = Window::from(handle);
    Target *target = window.epochs().admitted(quick.rank);
    if (target != nullptr && !window.uses_ucx_atomics() && kernel_for(quick.reduction) != nullptr &&
        (target->is_mapped ? try_mapped(window, *target, quick)
                           : as_owner<try_batch>(window, *target, quick))) [[likely]] {
        return MPI_SUCCESS;
    }
    // A copy, so that the fields above can stay in registers.
    return in_general(window, {quick.verb, quick.reduction, quick.source, quick.compare, quick.result,
                               quick.bytes, quick.rank, quick.displacement});
}

// A put or get has a function for each route, with all arguments in registers, so that none pays for the
// stack frame of another.
template <nbx_verb_t verb>
struct Move {
    static Quick quick(void *buffer, std::size_t bytes, int rank, std::ptrdiff_t displacement) noexcept
    {
        return {verb, {}, buffer, nullptr, buffer, bytes, rank, displacement};
    }

    [[gnu::noinline]] static int slowly(void *buffer, Window &window, std::size_t bytes, int rank,
                                        std::ptrdiff_t displacement) noexcept
    {
        return in_general(window, quick(buffer, bytes, rank, displacement));
    }

    template <Attempt attempt>
    [[gnu::noinline]] static int by(void *buffer, Window &window, std::size_t bytes, Target &target,
                                    std::ptrdiff_t displacement) noexcept
    {
        if (attempt(window, target, quick(buffer, bytes, 0, displacement))) [[likely]] {
            return MPI_SUCCESS;
        }
        return slowly(buffer, target.window, bytes, target.rank, displacement);
    }

    static int start(void *buffer, Window &window, std::size_t bytes, int rank,
                     std::ptrdiff_t displacement) noexcept
    {
        Target *target = window.epochs().admitted(rank);
        if (target == nullptr) [[unlikely]] {
            return slowly(buffer, window, bytes, rank, displacement);
        }
        if (bytes >= target->shortest_quick_rma) {
            return by<as_owner<try_rma>>(buffer, window, bytes, *target, displacement);
        }
        if (bytes >= target->shortest_split) [[unlikely]] {
            return by<as_owner<try_cross_memory>>(buffer, window, bytes, *target, displacement);
        }
        return target->is_mapped ? by<try_mapped>(buffer, window, bytes, *target, displacement)
                                 : by<as_owner<try_batch>>(buffer, window, bytes, *target, displacement);
    }
};

} // namespace

int nbx_access(nbx_window_t *handle, const nbx_access_t *call)
{
    Window &window = Window::from(handle);
    return guarded(window.rank(), call->call, [&] { return access(window, *call); });
}

int nbx_put(const void *source, nbx_window_t *window, size_t bytes, int rank, ptrdiff_t displacement)
{
    return Move<NBX_PUT>::start(const_cast<void *>(source), Window::from(window), bytes, rank, displacement);
}

int nbx_get(void *result, nbx_window_t *window, size_t bytes, int rank, ptrdiff_t displacement)
{
    return Move<NBX_GET>::start(result, Window::from(window), bytes, rank, displacement);
}

int nbx_accumulate(nbx_window_t *window, const void *source, size_t bytes, int rank, ptrdiff_t displacement,
                   nbx_reduction_t reduction)
{
    return update(window, {NBX_ACCUMULATE, reduction, source, nullptr, nullptr, bytes, rank, displacement});
}

int nbx_fetch_and_op(nbx_window_t *window, const void *source, void *result, int rank, ptrdiff_t displacement,
                     nbx_reduction_t reduction)
{
    // Programs pass one variable as both operand and result, and other components let them.
    const std::size_t bytes = traits_of(reduction).size;
    std::array<std::byte, largest_element> operand; // NOLINT(*-member-init): unused with MPI_NO_OP
    if (reduction.op != NBX_OP_NO_OP) {
        copy_bytes(operand.data(), source, bytes);
    }
    return update(
        window, {NBX_GET_ACCUMULATE, reduction, operand.data(), nullptr, result, bytes, rank, displacement});
}

int nbx_compare_and_swap(nbx_window_t *window, const void *source, const void *compare, void *result,
                         int rank, ptrdiff_t displacement, nbx_element_t element)
{
    const Reduction reduction{NBX_OP_REPLACE, static_cast<std::uint8_t>(element)};
    const std::size_t bytes = traits_of(reduction).size;
    return update(window,
                  {NBX_COMPARE_AND_SWAP, reduction, source, compare, result, bytes, rank, displacement});
}
