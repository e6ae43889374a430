// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/wire/encoder.hpp"

namespace nbx::osc::wire {
namespace {

std::uint64_t round_down(std::uint64_t bytes, std::size_t unit) noexcept
{
    return unit == 1 ? bytes : bytes - bytes % unit;
}

// An element is atomic only if it travels whole.
std::size_t unit_of(const Record &record) noexcept
{
    const bool accumulates = record.opcode == NBX_ACCUMULATE || record.opcode == NBX_GET_ACCUMULATE;
    return accumulates ? traits_of(record.reduction).size : 1;
}

void add_run(Record &record, const Run &run, std::span<std::byte> out) noexcept
{
    store(&out[sizeof(Record) + record.run_count++ * sizeof(PackedRun)],
          PackedRun{run.address, run.stride, static_cast<std::uint32_t>(run.length),
                    static_cast<std::uint32_t>(run.count)});
    record.bytes += static_cast<std::uint16_t>(run.bytes());
}

void add_runs(Record &record, Cursor &target, std::uint64_t max_bytes, std::span<std::byte> out) noexcept
{
    const std::size_t unit = unit_of(record);
    const bool has_operand = record.operand_factor() != 0;
    while (record.bytes < max_bytes) {
        const std::size_t needed =
            record_overhead + record.run_count * sizeof(PackedRun) + record.operand_bytes();
        if (needed + (has_operand ? unit : 0) > out.size()) {
            break;
        }
        std::uint64_t limit = max_bytes - record.bytes;
        if (has_operand && limit > out.size() - needed) {
            limit = round_down(out.size() - needed, unit);
        }
        add_run(record, target.take(limit), out);
    }
    // A pair can have two blocks. The overhead has left room for its rest.
    while (const std::size_t begun = record.bytes % unit) {
        add_run(record, target.take(unit - begun), out);
    }
}

} // namespace

std::size_t describe(Record &record, Cursor &target, std::uint64_t max_bytes,
                     std::span<std::byte> out) noexcept
{
    if (record.operand_factor() == 1) {
        max_bytes = std::min<std::uint64_t>(max_bytes, out.size() - record_overhead);
    }
    max_bytes = round_down(max_bytes, unit_of(record));
    if (target.front().length >= max_bytes) {
        record.offset = target.take(max_bytes).address;
        record.bytes = static_cast<std::uint16_t>(max_bytes);
    } else {
        add_runs(record, target, max_bytes, out);
    }
    store(out.data(), record);
    return sizeof(Record) + record.run_count * sizeof(PackedRun);
}

} // namespace nbx::osc::wire
