// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/proto/executor.hpp"

#include "ompi/mca/osc/nbx/datatype/device.hpp"

#include <mutex>

namespace nbx::osc {
namespace {

bool is_inside(const wire::Decoded &decoded, ExposedMemory &memory) noexcept
{
    const wire::Record &record = decoded.record;
    for (std::size_t i = 0; i < record.run_count; ++i) {
        if (!memory.covers(decoded.run(i))) {
            return false;
        }
    }
    return record.run_count != 0 || memory.covers({record.offset, 0, record.bytes, 1});
}

StripedLock::Stripes stripes_of(const wire::Decoded &decoded) noexcept
{
    const wire::Record &record = decoded.record;
    StripedLock::Stripes stripes =
        record.run_count == 0 ? StripedLock::stripes_of(record.offset, record.bytes) : 0;
    for (std::size_t i = 0; i < record.run_count; ++i) {
        const Span span = span_of(decoded.run(i));
        stripes |= StripedLock::stripes_of(span.start, span.size);
    }
    return stripes;
}

[[gnu::always_inline]] inline void execute_on_block(const wire::Decoded &decoded, std::byte *block,
                                                    std::byte *fetched) noexcept
{
    const wire::Record &record = decoded.record;
    const std::byte *operand = decoded.operand.data();
    switch (record.opcode) {
    case NBX_PUT: copy_bytes(block, operand, record.bytes); break;
    case NBX_GET: copy_bytes(fetched, block, record.bytes); break;
    case NBX_GET_ACCUMULATE: copy_bytes(fetched, block, record.bytes); [[fallthrough]];
    case NBX_ACCUMULATE: kernel_for(record.reduction)(block, 0, operand, 0, record.bytes, 1); break;
    default: compare_and_swap(block, operand, operand + record.bytes, fetched, record.bytes); break;
    }
}

Cursor layout_of(const wire::Decoded &decoded, Address base)
{
    if (decoded.record.run_count == 0) {
        return {base + decoded.record.offset, decoded.record.bytes};
    }
    Cursor::Nodes nodes(decoded.record.run_count);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const Run run = decoded.run(i);
        nodes[i] = {static_cast<std::int64_t>(run.address), run.stride, run.length, run.count, 0};
    }
    return {std::move(nodes), base};
}

// A pair may straddle two runs, so these are walked as one layout.
void reduce_across_runs(const wire::Decoded &decoded, Address base)
{
    Cursor target = layout_of(decoded, base);
    Cursor operand{decoded.operand.data(), decoded.operand.size()};
    reduce(decoded.record.reduction, target, operand, decoded.operand.size());
}

// Works on a packed copy on the host.
[[gnu::noinline]] bool execute_staged(const wire::Decoded &decoded, Address base, std::byte *fetched)
{
    Blob staged(decoded.record.bytes);
    Cursor reader = layout_of(decoded, base);
    Cursor writer = reader;
    if (decoded.record.opcode != NBX_PUT && !gather_from_device(staged.data(), reader, staged.size())) {
        return false;
    }
    execute_on_block(decoded, staged.data(), fetched);
    return decoded.operand.empty() || scatter_to_device(writer, staged.data(), staged.size());
}

// Calls `visit` with each run's first block, the run, and its place in the packed data.
template <typename Visit>
void each_run(const wire::Decoded &decoded, Address base, Visit visit)
{
    std::size_t position = 0;
    for (std::size_t i = 0; i < decoded.record.run_count; ++i) {
        const Run run = decoded.run(i);
        visit(pointer_to(base + run.address), run, position);
        position += run.bytes();
    }
}

void execute_on_runs(const wire::Decoded &decoded, Address base, std::byte *fetched)
{
    const wire::Record &record = decoded.record;
    if (record.fetches()) {
        each_run(decoded, base, [fetched](const std::byte *blocks, const Run &run, std::size_t position) {
            copy_blocks(fetched + position, static_cast<std::ptrdiff_t>(run.length), blocks, run.stride,
                        run.length, run.count);
        });
    }
    if (decoded.operand.empty()) {
        return;
    }
    if (record.is_atomic() && traits_of(record.reduction).is_pair) {
        reduce_across_runs(decoded, base);
        return;
    }
    const Kernel kernel = record.is_atomic() ? kernel_for(record.reduction) : copy_blocks;
    each_run(decoded, base, [&](std::byte *blocks, const Run &run, std::size_t position) {
        kernel(blocks, run.stride, decoded.operand.data() + position, static_cast<std::ptrdiff_t>(run.length),
               run.length, run.count);
    });
}

} // namespace

bool execute(Bytes records, ExposedMemory &memory, StripedLock::Guard *stripes, Message &ack)
{

    while (!records.empty()) {
        const auto decoded = wire::decode(records);
        if (!decoded) {
            return false;
        }
        const wire::Record &record = decoded->record;
        const std::size_t fetched_bytes = record.fetches() ? record.bytes : 0;
        if (fetched_bytes > ack.room() || !is_inside(*decoded, memory)) {
            return false;
        }
        if (record.is_atomic() && stripes != nullptr) {
            stripes->hold(stripes_of(*decoded));
        }
        std::byte *fetched = ack.extend(fetched_bytes);
        if (memory.has_device_memory()) [[unlikely]] {
            if (!execute_staged(*decoded, memory.base(), fetched)) {
                return false;
            }
        } else if (record.run_count == 0) {
            execute_on_block(*decoded, pointer_to(memory.base() + record.offset), fetched);
        } else {
            execute_on_runs(*decoded, memory.base(), fetched);
        }
    }
    return true;
}

} // namespace nbx::osc
