// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/datatype/reduce.hpp"

#include "ompi/mca/osc/nbx/datatype/operators.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

namespace nbx::osc {
namespace {

using namespace operators;

// Fortran's REAL*16, which on x86 is not long double.
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

// On aarch64, GCC has _Float16 in C++ only from release 13.
#if defined(__aarch64__) && !defined(__clang__) && __GNUC__ < 13
using Half = __fp16;
#elif defined(__FLT16_MAX__)
using Half = _Float16;
#endif

template <typename T>
constexpr bool vectorises = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <typename T, auto op>
[[gnu::always_inline]] inline void combine_one(std::byte *to, const std::byte *from) noexcept
{
    store(to, op(load<T>(to), load<T>(from)));
}

// A fixed trip count and no aliasing are what the compiler needs to vectorise at -O2. On aarch64 that is all
// it takes, since every processor has NEON.
template <typename T, auto op>
[[gnu::always_inline]] inline void combine_block(std::byte *__restrict to, const std::byte *__restrict from,
                                                 std::size_t length) noexcept
{
    constexpr std::size_t chunk = 128;
    std::size_t done = 0;
    for (; vectorises<T> && done + chunk <= length; done += chunk) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < chunk / sizeof(T); ++i) {
            combine_one<T, op>(to + done + i * sizeof(T), from + done + i * sizeof(T));
        }
    }
    for (; done < length; done += sizeof(T)) {
        combine_one<T, op>(to + done, from + done);
    }
}

template <typename T, auto op>
[[gnu::noinline]] void combine_block_plain(std::byte *__restrict to, const std::byte *__restrict from,
                                           std::size_t length) noexcept
{
    combine_block<T, op>(to, from, length);
}

#ifdef __x86_64__
const bool has_avx2 = (__builtin_cpu_init(), __builtin_cpu_supports("avx2"));

template <typename T, auto op>
[[gnu::target("avx2")]] void combine_block_avx2(std::byte *__restrict to, const std::byte *__restrict from,
                                                std::size_t length) noexcept
{
    combine_block<T, op>(to, from, length);
}
#endif

template <typename T, auto op>
auto best_block_kernel() noexcept
{
#ifdef __x86_64__
    if constexpr (vectorises<T>) {
        if (has_avx2) {
            return &combine_block_avx2<T, op>;
        }
    }
#endif
    return &combine_block_plain<T, op>;
}

template <typename T, auto op>
[[gnu::noinline]] void combine_many(std::byte *to, std::ptrdiff_t to_stride, const std::byte *from,
                                    std::ptrdiff_t from_stride, std::size_t length,
                                    std::size_t count) noexcept
{
    const auto blocks = static_cast<std::ptrdiff_t>(count);
    if (length == sizeof(T)) {
#pragma GCC unroll 2
        for (std::ptrdiff_t i = 0; i < blocks; ++i) {
            combine_one<T, op>(to + i * to_stride, from + i * from_stride);
        }
        return;
    }
    const auto kernel = best_block_kernel<T, op>();
    for (std::ptrdiff_t i = 0; i < blocks; ++i) {
        kernel(to + i * to_stride, from + i * from_stride, length);
    }
}

template <typename T, auto op>
void combine(std::byte *to, std::ptrdiff_t to_stride, const std::byte *from, std::ptrdiff_t from_stride,
             std::size_t length, std::size_t count) noexcept
{
    if (length == sizeof(T) && count == 1) {
        combine_one<T, op>(to, from);
    } else {
        combine_many<T, op>(to, to_stride, from, from_stride, length, count);
    }
}

void leave_alone(std::byte * /*to*/, std::ptrdiff_t /*to_stride*/, const std::byte * /*from*/,
                 std::ptrdiff_t /*from_stride*/, std::size_t /*length*/, std::size_t /*count*/) noexcept
{
}

constexpr ElementTraits opaque(std::size_t size) noexcept
{
    ElementTraits traits{.size = size};
    traits.kernels[NBX_OP_REPLACE] = copy_blocks;
    traits.kernels[NBX_OP_NO_OP] = leave_alone;
    return traits;
}

template <typename T>
constexpr ElementTraits arithmetic() noexcept
{
    ElementTraits traits = opaque(sizeof(T));
    traits.kernels[NBX_OP_SUM] = combine<T, sum>;
    traits.kernels[NBX_OP_PROD] = combine<T, product>;
    return traits;
}

// Only the order of integers depends on their sign; the rest is done unsigned, where overflow wraps.
template <typename T, typename Arithmetic = T>
constexpr ElementTraits ordered() noexcept
{
    ElementTraits traits = arithmetic<Arithmetic>();
    traits.kernels[NBX_OP_MAX] = combine<T, max>;
    traits.kernels[NBX_OP_MIN] = combine<T, min>;
    return traits;
}

template <typename T, typename Unsigned = T>
constexpr ElementTraits integer() noexcept
{
    ElementTraits traits = ordered<T, Unsigned>();
    traits.is_integer = true;
    traits.kernels[NBX_OP_LAND] = combine<Unsigned, logical_and>;
    traits.kernels[NBX_OP_LOR] = combine<Unsigned, logical_or>;
    traits.kernels[NBX_OP_LXOR] = combine<Unsigned, logical_xor>;
    traits.kernels[NBX_OP_BAND] = combine<Unsigned, bit_and>;
    traits.kernels[NBX_OP_BOR] = combine<Unsigned, bit_or>;
    traits.kernels[NBX_OP_BXOR] = combine<Unsigned, bit_xor>;
    return traits;
}

template <typename Value, typename Index = int>
constexpr ElementTraits pair() noexcept
{
    using T = Pair<Value, Index>;
    ElementTraits traits = opaque(sizeof(T));
    traits.is_pair = true;
    traits.kernels[NBX_OP_MAXLOC] = combine<T, max_location>;
    traits.kernels[NBX_OP_MINLOC] = combine<T, min_location>;
    return traits;
}

constexpr std::array<ElementTraits, NBX_ELEMENT_COUNT> all_traits() noexcept
{
    std::array<ElementTraits, NBX_ELEMENT_COUNT> all;
    all[NBX_ELEMENT_OPAQUE] = opaque(1);
    all[NBX_ELEMENT_INT8] = integer<std::int8_t, std::uint8_t>();
    all[NBX_ELEMENT_INT16] = integer<std::int16_t, std::uint16_t>();
    all[NBX_ELEMENT_INT32] = integer<std::int32_t, std::uint32_t>();
    all[NBX_ELEMENT_INT64] = integer<std::int64_t, std::uint64_t>();
    all[NBX_ELEMENT_INT128] = integer<__int128_t, __uint128_t>();
    all[NBX_ELEMENT_UINT8] = integer<std::uint8_t>();
    all[NBX_ELEMENT_UINT16] = integer<std::uint16_t>();
    all[NBX_ELEMENT_UINT32] = integer<std::uint32_t>();
    all[NBX_ELEMENT_UINT64] = integer<std::uint64_t>();
#ifdef __FLT16_MAX__
    all[NBX_ELEMENT_HALF] = ordered<Half>();
    all[NBX_ELEMENT_HALF_COMPLEX] = arithmetic<Complex<Half>>();
#else
    all[NBX_ELEMENT_HALF] = opaque(2);
    all[NBX_ELEMENT_HALF_COMPLEX] = opaque(4);
#endif
    all[NBX_ELEMENT_FLOAT] = ordered<float>();
    all[NBX_ELEMENT_DOUBLE] = ordered<double>();
    all[NBX_ELEMENT_LONG_DOUBLE] = ordered<long double>();
    all[NBX_ELEMENT_QUAD] = ordered<Quad>();
    all[NBX_ELEMENT_FLOAT_COMPLEX] = arithmetic<Complex<float>>();
    all[NBX_ELEMENT_DOUBLE_COMPLEX] = arithmetic<Complex<double>>();
    all[NBX_ELEMENT_LONG_DOUBLE_COMPLEX] = arithmetic<Complex<long double>>();
    all[NBX_ELEMENT_QUAD_COMPLEX] = arithmetic<Complex<Quad>>();
    all[NBX_ELEMENT_INT16_INT] = pair<std::int16_t>();
    all[NBX_ELEMENT_INT32_INT] = pair<std::int32_t>();
    all[NBX_ELEMENT_INT64_INT] = pair<std::int64_t>();
    all[NBX_ELEMENT_FLOAT_INT] = pair<float>();
    all[NBX_ELEMENT_DOUBLE_INT] = pair<double>();
    all[NBX_ELEMENT_LONG_DOUBLE_INT] = pair<long double>();
    all[NBX_ELEMENT_TWO_INT64] = pair<std::int64_t, std::int64_t>();
    all[NBX_ELEMENT_TWO_FLOAT] = pair<float, float>();
    all[NBX_ELEMENT_TWO_DOUBLE] = pair<double, double>();
    return all;
}

// A pair's value and index may lie in different blocks, so pairs are combined in packed copies.
void reduce_pairs(Reduction reduction, Cursor &target, Cursor &source, std::uint64_t bytes)
{
    constexpr std::size_t pairs_at_once = 64;
    std::array<std::byte, pairs_at_once * max_element_size> ours{};
    std::array<std::byte, pairs_at_once * max_element_size> theirs{};
    Cursor reader = target;
    while (bytes != 0) {
        const std::uint64_t length = std::min(bytes, pairs_at_once * traits_of(reduction).size);
        gather(ours.data(), reader, length);
        gather(theirs.data(), source, length);
        kernel_for(reduction)(ours.data(), 0, theirs.data(), 0, length, 1);
        scatter(target, ours.data(), length);
        bytes -= length;
    }
}

} // namespace

constinit const std::array<ElementTraits, NBX_ELEMENT_COUNT> element_traits = all_traits();

void reduce(Reduction reduction, Cursor &target, Cursor &source, std::uint64_t bytes)
{
    if (reduction.op == NBX_OP_MAXLOC || reduction.op == NBX_OP_MINLOC) {
        reduce_pairs(reduction, target, source, bytes);
    } else {
        zip(target, source, bytes, kernel_for(reduction));
    }
}

} // namespace nbx::osc
