// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/route/wire.hpp"

namespace nbx::osc::wire {

bool has_sound_runs(const Decoded &decoded) noexcept
{
    const Record &record = decoded.record;
    const bool splits_elements = !record.is_atomic() || traits_of(record.reduction).is_pair;
    const std::size_t unit = splits_elements ? 1 : traits_of(record.reduction).size;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < record.run_count; ++i) {
        const Run run = decoded.run(i);
        // Only a pair's size is not a power of two.
        if (run.bytes() == 0 || run.bytes() > record.bytes || (run.length & (unit - 1)) != 0) {
            return false;
        }
        bytes += run.bytes();
    }
    return bytes == record.bytes;
}

} // namespace nbx::osc::wire
