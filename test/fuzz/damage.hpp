// SPDX-License-Identifier: BSD-3-Clause
// For records that are too long, or have too many ties within them, for a fuzzer to find from nothing.
#pragma once

#include "opal/mca/common/nbx/util/bytes.hpp"

#include <algorithm>

namespace nbx::test {

template <Plain T>
T next(Unpacker &input) noexcept
{
    T value;
    input(value);
    return value;
}

// The input overwrites parts of a valid record, and may then cut it short or extend it.
inline Blob damaged(Blob record, Unpacker &input)
{
    const auto plan = next<std::uint8_t>(input);
    for (int edit = 0; edit < plan % 16; ++edit) {
        const std::size_t offset = next<std::uint16_t>(input) % record.size();
        const Bytes bytes =
            input.take(std::min<std::size_t>(next<std::uint8_t>(input) % 9, record.size() - offset));
        std::ranges::copy(bytes, &record[offset]);
    }
    if (plan / 16 == 14) {
        record.resize(next<std::uint16_t>(input) % record.size());
    } else if (plan / 16 == 15) {
        const Bytes more = input.take(next<std::uint8_t>(input));
        record.insert(record.end(), more.begin(), more.end());
    }
    return {record.begin(), record.end()}; // with no spare capacity, which would hide a read past its end
}

} // namespace nbx::test
