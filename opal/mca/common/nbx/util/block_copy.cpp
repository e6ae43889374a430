// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/util/block_copy.hpp"

#include <array>

namespace nbx {
namespace {

struct Blocks {
    std::byte *to;
    std::ptrdiff_t to_stride;
    const std::byte *from;
    std::ptrdiff_t from_stride;
    std::size_t count;

    template <typename Copy>
    void each(Copy copy) const noexcept
    {
#pragma GCC unroll 4
        for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i) {
            copy(to + i * to_stride, from + i * from_stride);
        }
    }

    // Loading four blocks before storing any is twice as fast. The compiler may not reorder them by itself.
    template <std::size_t length>
    void copy_exactly() const noexcept
    {
        constexpr std::ptrdiff_t group = 4;
        Blocks rest = *this;
        for (; rest.count >= group; rest.count -= group) {
            std::array<std::array<std::byte, length>, group> loaded; // NOLINT(*-member-init): filled below
#pragma GCC unroll 4
            for (std::ptrdiff_t i = 0; i < group; ++i) {
                std::memcpy(&loaded[i], rest.from + i * from_stride, length);
            }
#pragma GCC unroll 4
            for (std::ptrdiff_t i = 0; i < group; ++i) {
                std::memcpy(rest.to + i * to_stride, &loaded[i], length);
            }
            rest.from += group * from_stride;
            rest.to += group * to_stride;
        }
        rest.each([](std::byte *out, const std::byte *in) { std::memcpy(out, in, length); });
    }

    // Copies the first and the last `half` bytes. They may overlap, and so cover any length up to twice that.
    template <std::size_t half>
    void copy_both_ends(std::size_t length) const noexcept
    {
        each([last = length - half](std::byte *out, const std::byte *in) {
            std::memcpy(out, in, half);
            std::memcpy(out + last, in + last, half);
        });
    }
};

} // namespace

void copy_blocks(std::byte *to, std::ptrdiff_t to_stride, const std::byte *from, std::ptrdiff_t from_stride,
                 std::size_t length, std::size_t count) noexcept
{
    const Blocks blocks{to, to_stride, from, from_stride, count};
    if (count == 1) {
        copy_bytes(to, from, length);
    } else if (length == 8) {
        blocks.copy_exactly<8>();
    } else if (length == 4) {
        blocks.copy_exactly<4>();
    } else if (length == 16) {
        blocks.copy_exactly<16>();
    } else if (length == 1) {
        blocks.copy_exactly<1>();
    } else if (length < 4) {
        blocks.copy_both_ends<2>(length);
    } else if (length < 8) {
        blocks.copy_both_ends<4>(length);
    } else if (length < 16) {
        blocks.copy_both_ends<8>(length);
    } else if (length <= 32) {
        blocks.copy_both_ends<16>(length);
    } else if (length <= 64) {
        blocks.copy_both_ends<32>(length);
    } else {
        blocks.each([length](std::byte *out, const std::byte *in) { std::memmove(out, in, length); });
    }
}

} // namespace nbx
