// SPDX-License-Identifier: BSD-3-Clause
// The communication calls. A fast path serves a target that the epoch is open to, from the choices made at
// first contact. It leaves all else, errors included, to the general path in access.cpp.
#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "ompi/mca/osc/nbx/proto/shm_word.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

using namespace nbx;
using namespace nbx::osc;

namespace {

// One operation on one block, as the fast paths take it.
struct BlockOp {
    nbx_opcode_t opcode;
    Reduction reduction;
    const void *source;
    const void *compare;
    void *result;
    std::size_t bytes;
    int rank;
    std::ptrdiff_t displacement;
};

const char *name_of(nbx_opcode_t opcode) noexcept
{
    switch (opcode) {
    case NBX_PUT: return "MPI_Put";
    case NBX_GET: return "MPI_Get";
    case NBX_ACCUMULATE: return "MPI_Accumulate";
    case NBX_GET_ACCUMULATE: return "MPI_Fetch_and_op";
    default: return "MPI_Compare_and_swap";
    }
}

[[gnu::noinline]] int in_general(Window &window, const BlockOp &op) noexcept
{
    const wire::Record kind{.opcode = static_cast<std::uint8_t>(op.opcode), .reduction = op.reduction};
    const nbx_access_t call{name_of(op.opcode),
                            op.opcode,
                            op.reduction,
                            {op.source, kind.operand_factor() != 0 ? op.bytes : 0, nullptr},
                            {op.result, kind.fetches() ? op.bytes : 0, nullptr},
                            {nullptr, op.bytes, nullptr},
                            op.compare,
                            op.rank,
                            op.displacement,
                            nullptr};
    return nbx_access(&window, &call);
}

// Above this, the general path cuts an operation into pieces.
constexpr std::size_t max_fast_record = 2048;

[[gnu::always_inline]] inline bool try_am(Window &window, Target &target, const BlockOp &op) noexcept
try {
    Address offset = 0;
    if (!target.info.locate(target.outgoing.region_in_use, op.displacement, op.bytes, offset)) [[unlikely]] {
        return false;
    }
    const wire::Record record{static_cast<std::uint8_t>(op.opcode),
                              op.reduction,
                              0,
                              static_cast<std::uint16_t>(op.bytes),
                              0,
                              offset};
    const std::size_t size = sizeof record + round_up(record.operand_bytes(), wire::alignment);
    if (op.bytes > max_fast_record || !target.outgoing.make_room(size, record.fetches() ? op.bytes : 0)) {
        return false;
    }
    if (record.fetches()) {
        target.outgoing.outbox.expect(op.result, op.bytes, nullptr);
    }
    std::byte *out = target.outgoing.outbox.extend(size);
    store(out, record);
    if (op.opcode != NBX_GET && record.operand_factor() != 0) {
        copy_bytes(out + sizeof record, op.source, op.bytes);
    }
    if (op.opcode == NBX_COMPARE_AND_SWAP) {
        copy_bytes(out + sizeof record + op.bytes, op.compare, op.bytes);
    }
    window.counters().add_message(op.bytes);
    trace_issue(target.info, Protocol::am, op.opcode, op.bytes);
    return true;
} catch (const std::bad_alloc &) {
    return false;
}

// This comes after the call and out of line, so that the transfer starts sooner.
template <nbx_opcode_t opcode>
[[gnu::noinline]] void note_started(Target &target, void *request, std::size_t bytes) noexcept
{
    target.outgoing.rma.note_started(request, opcode == NBX_PUT, bytes, nullptr);
    target.outgoing.note_unflushed();
    trace_issue(target.info, Protocol::rma, opcode, bytes);
    target.window.counters().add(opcode == NBX_PUT ? Counter::rma_puts : Counter::rma_gets);
    target.window.counters().add(Counter::rma_bytes, bytes);
}

[[gnu::always_inline]] inline bool try_rma(Window & /*window*/, Target &target, const BlockOp &op) noexcept
{
    Address offset = 0;
    if (!target.outgoing.rma.is_open() ||
        !target.info.locate(target.outgoing.region_in_use, op.displacement, op.bytes, offset)) [[unlikely]] {
        return false;
    }
    if (op.opcode == NBX_PUT) {
        note_started<NBX_PUT>(target, target.outgoing.rma.put(op.source, op.bytes, offset), op.bytes);
    } else {
        note_started<NBX_GET>(target, target.outgoing.rma.get(op.result, op.bytes, offset), op.bytes);
    }
    return true;
}

[[gnu::always_inline]] inline void update_block(std::byte *block, const BlockOp &op) noexcept
{
    if (op.opcode == NBX_COMPARE_AND_SWAP) {
        compare_and_swap(block, op.source, op.compare, op.result, op.bytes);
        return;
    }
    if (op.opcode == NBX_GET_ACCUMULATE) {
        copy_bytes(op.result, block, op.bytes);
    }
    kernel_for(op.reduction)(block, 0, static_cast<const std::byte *>(op.source), 0, op.bytes, 1);
}

[[gnu::always_inline]] inline bool try_update_block(const PeerInfo &peer, Address offset, std::byte *block,
                                                    const BlockOp &op) noexcept
{
    if (peer.has_network_atomics) [[unlikely]] {
        const std::unique_lock atomicity{peer.control->accumulate_lock, std::try_to_lock};
        if (atomicity) {
            update_block(block, op);
        }
        return atomicity.owns_lock();
    }
    if (!StripedLock::is_in_one_granule(offset, op.bytes)) [[unlikely]] {
        return false;
    }

    const std::lock_guard atomicity{peer.control->stripes.stripe_at(offset)};
    update_block(block, op);
    return true;
}

[[gnu::always_inline]] inline bool try_access_block(Window &window, Target &target, Address offset,
                                                    std::byte *block, const BlockOp &op) noexcept
{
    if (op.opcode == NBX_PUT) {
        copy_bytes(block, op.source, op.bytes);
    } else if (op.opcode == NBX_GET) {
        copy_bytes(op.result, block, op.bytes);
    } else if (!try_update_block(target.info, offset, block, op)) [[unlikely]] {
        return false;
    }
    trace_issue(target.info, Protocol::shm, op.opcode, op.bytes);
    window.counters().add_mapped(op.bytes);
    return true;
}

[[gnu::always_inline]] inline bool try_shm(Window &window, Target &target, const BlockOp &op) noexcept
{
    Address offset = 0;
    return target.info.locate(target.info.extent, op.displacement, op.bytes, offset) &&
           try_access_block(window, target, offset, pointer_to(target.info.mapped_base + offset), op);
}

// For an attached region that we have mapped. The worker lock keeps it from being revoked meanwhile.
[[gnu::always_inline]] inline bool try_shm_in_region(Window &window, Target &target,
                                                     const BlockOp &op) noexcept
{
    OriginState &outgoing = target.outgoing;
    Address offset = 0;
    return op.bytes < min_mapped_split_copy(window.engine().parameters()) &&
           target.info.locate(outgoing.region_in_use, op.displacement, op.bytes, offset) &&
           target.epoch.poll_grant() && !outgoing.has_unacked_batches() &&
           try_access_block(window, target, offset,
                            outgoing.region_mapping + (offset - outgoing.region_in_use.start), op);
}

// A copy that is long enough to share with the target is left to the general path.
[[gnu::always_inline]] inline bool try_cma(Window &window, Target &target, const BlockOp &op) noexcept
{
    Address offset = 0;
    return op.bytes < window.engine().parameters().min_split_copy &&
           target.info.locate(target.outgoing.region_in_use, op.displacement, op.bytes, offset) &&
           target.epoch.poll_grant() &&
           copy_across_memory(target.outgoing, op.opcode, address_of(op.result), {offset, op.bytes});
}

[[gnu::always_inline]] inline bool try_update_by_am(Window &window, Target &target,
                                                    const BlockOp &op) noexcept
{
    return (target.info.protocols.for_atomics == Protocol::am || !target.outgoing.prefers_card()) &&
           try_am(window, target, op);
}

using Attempt = bool(Window &, Target &, const BlockOp &) noexcept;

template <Attempt attempt>
[[gnu::always_inline]] inline bool unless_region_is_mapped(Window &window, Target &target,
                                                           const BlockOp &op) noexcept
{
    return target.outgoing.region_mapping == nullptr ? attempt(window, target, op)
                                                     : try_shm_in_region(window, target, op);
}

// Waiting for the worker lock is left to the general path.
template <Attempt attempt>
[[gnu::always_inline]] inline bool with_worker_lock(Window &window, Target &target,
                                                    const BlockOp &op) noexcept
{
    if (!window.worker().try_lock()) [[unlikely]] {
        return false;
    }
    const bool is_done = attempt(window, target, op);
    target.window.worker().unlock(); // the same window, without a register kept for it
    return is_done;
}

[[gnu::always_inline]] inline bool try_update(Window &window, const BlockOp &op) noexcept
{
    Target *target = window.epochs().open_target(op.rank);
    if (target == nullptr || kernel_for(op.reduction) == nullptr) [[unlikely]] {
        return false;
    }
    const Protocol protocol = target->info.protocols.for_atomics;
    return protocol == Protocol::shm
               ? try_shm(window, *target, op)
               : protocol != Protocol::amo &&
                     with_worker_lock<unless_region_is_mapped<try_update_by_am>>(window, *target, op);
}

[[gnu::always_inline]] inline int update(nbx_window_t *handle, const BlockOp &op) noexcept
{
    Window &window = Window::from(handle);
    if (try_update(window, op)) [[likely]] {
        return MPI_SUCCESS;
    }
    // A copy, so that the fields above can stay in registers.
    return in_general(window, {op.opcode, op.reduction, op.source, op.compare, op.result, op.bytes, op.rank,
                               op.displacement});
}

// Tried before all else, for one element on mapped memory.
[[gnu::always_inline]] inline bool try_word(nbx_window_t *handle, const WordUpdate &update, std::size_t bytes,
                                            int rank, std::ptrdiff_t displacement) noexcept
{
    Window &window = Window::from(handle);
    const Target *target = window.epochs().open_target(rank);
    Address offset = 0;
    if (target == nullptr || target->info.stripes == nullptr || bytes != traits_of(update.reduction).size ||
        !target->info.locate(target->info.extent, displacement, bytes, offset) ||
        !StripedLock::is_in_one_granule(offset, bytes)) {
        return false;
    }
    StripedLock::Stripe &stripe = target->info.stripes->stripe_at(offset);
    std::byte *element = pointer_to(target->info.mapped_base + offset);
    if (!(bytes == 8 ? try_update_word<std::uint64_t>(stripe, element, update)
                     : bytes == 4 && try_update_word<std::uint32_t>(stripe, element, update))) {
        return false;
    }
    trace_issue(target->info, Protocol::shm,
                update.compare != nullptr ? NBX_COMPARE_AND_SWAP
                                          : (update.result != nullptr ? NBX_GET_ACCUMULATE : NBX_ACCUMULATE),
                bytes);
    window.counters().add_mapped(bytes);
    return true;
}

[[gnu::noinline]] int accumulate_block(nbx_window_t *window, const void *source, std::size_t bytes, int rank,
                                       std::ptrdiff_t displacement, Reduction reduction) noexcept
{
    return update(window, {NBX_ACCUMULATE, reduction, source, nullptr, nullptr, bytes, rank, displacement});
}

[[gnu::noinline]] int fetch_and_op_block(nbx_window_t *window, const void *source, void *result, int rank,
                                         std::ptrdiff_t displacement, Reduction reduction) noexcept
{
    // Programs pass one variable as both operand and result, and other components let them.
    const std::size_t bytes = traits_of(reduction).size;
    std::array<std::byte, max_element_size> operand; // NOLINT(*-member-init): unused with MPI_NO_OP
    if (reduction.op != NBX_OP_NO_OP) {
        copy_bytes(operand.data(), source, bytes);
    }
    return update(
        window, {NBX_GET_ACCUMULATE, reduction, operand.data(), nullptr, result, bytes, rank, displacement});
}

[[gnu::noinline]] int compare_and_swap_block(nbx_window_t *window, const void *source, const void *compare,
                                             void *result, int rank, std::ptrdiff_t displacement,
                                             Reduction reduction) noexcept
{
    return update(window, {NBX_COMPARE_AND_SWAP, reduction, source, compare, result,
                           traits_of(reduction).size, rank, displacement});
}

// A put or get has a function for each protocol, with all arguments in registers, so that none pays for the
// stack frame of another.
template <nbx_opcode_t opcode>
struct Move {
    static BlockOp make_op(void *buffer, std::size_t bytes, int rank, std::ptrdiff_t displacement) noexcept
    {
        return {opcode, {}, buffer, nullptr, buffer, bytes, rank, displacement};
    }

    [[gnu::noinline]] static int slowly(void *buffer, Window &window, std::size_t bytes, int rank,
                                        std::ptrdiff_t displacement) noexcept
    {
        return in_general(window, make_op(buffer, bytes, rank, displacement));
    }

    template <Attempt attempt>
    [[gnu::noinline]] static int by(void *buffer, Window &window, std::size_t bytes, Target &target,
                                    std::ptrdiff_t displacement) noexcept
    {
        if (attempt(window, target, make_op(buffer, bytes, 0, displacement))) [[likely]] {
            return MPI_SUCCESS;
        }
        return slowly(buffer, target.window, bytes, target.info.rank, displacement);
    }

    static int start(void *buffer, Window &window, std::size_t bytes, int rank,
                     std::ptrdiff_t displacement) noexcept
    {
        Target *target = window.epochs().open_target(rank);
        if (target == nullptr) [[unlikely]] {
            return slowly(buffer, window, bytes, rank, displacement);
        }
        switch (target->info.protocols.for_block(bytes)) {
        case Protocol::rma:
            return by<with_worker_lock<try_rma>>(buffer, window, bytes, *target, displacement);
        case Protocol::cma:
            return by<with_worker_lock<unless_region_is_mapped<try_cma>>>(buffer, window, bytes, *target,
                                                                          displacement);
        case Protocol::shm: return by<try_shm>(buffer, window, bytes, *target, displacement);
        default:
            return by<with_worker_lock<unless_region_is_mapped<try_am>>>(buffer, window, bytes, *target,
                                                                         displacement);
        }
    }
};

} // namespace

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
    return try_word(window, {reduction, source, nullptr, nullptr}, bytes, rank, displacement)
               ? MPI_SUCCESS
               : accumulate_block(window, source, bytes, rank, displacement, reduction);
}

bool nbx_try_get_accumulate(nbx_window_t *window, const void *source, void *result, size_t bytes, int rank,
                            ptrdiff_t displacement, nbx_reduction_t reduction)
{
    return try_update(Window::from(window),
                      {NBX_GET_ACCUMULATE, reduction, source, nullptr, result, bytes, rank, displacement});
}

int nbx_fetch_and_op(nbx_window_t *window, const void *source, void *result, int rank, ptrdiff_t displacement,
                     nbx_reduction_t reduction)
{
    return try_word(window, {reduction, source, nullptr, result}, traits_of(reduction).size, rank,
                    displacement)
               ? MPI_SUCCESS
               : fetch_and_op_block(window, source, result, rank, displacement, reduction);
}

int nbx_compare_and_swap(nbx_window_t *window, const void *source, const void *compare, void *result,
                         int rank, ptrdiff_t displacement, nbx_element_t element)
{
    const Reduction reduction{NBX_OP_REPLACE, static_cast<std::uint8_t>(element)};
    return try_word(window, {reduction, source, compare, result}, traits_of(reduction).size, rank,
                    displacement)
               ? MPI_SUCCESS
               : compare_and_swap_block(window, source, compare, result, rank, displacement, reduction);
}
