// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/base/operation.hpp"

#include "opal/mca/common/nbx/util/spin.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace nbx::pml {
namespace {

// Calls `copy` with runs of equal blocks: where the first is in the buffer and in the packed bytes, its
// length, and how many there are.
template <typename Copy>
void for_each_run(const Buffer &buffer, std::size_t offset, std::size_t bytes, Copy copy) noexcept
{
    for (std::size_t done = 0; done < bytes;) {
        const auto index = static_cast<std::ptrdiff_t>((offset + done) / buffer.block);
        const std::size_t within = (offset + done) % buffer.block;
        const std::size_t length = std::min(buffer.block - within, bytes - done);
        const std::size_t blocks = length == buffer.block ? (bytes - done) / length : 1;
        copy(reinterpret_cast<std::byte *>(buffer.base) + index * buffer.stride + within, done, length,
             blocks);
        done += length * blocks;
    }
}

#ifdef __x86_64__
bool has_fast_string_copy() noexcept
{
    constexpr unsigned enhanced_rep_movsb = 1U << 9;
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 &&
           (features & enhanced_rep_movsb) != 0;
}
#endif

} // namespace

// Newer releases of glibc avoid the string instruction on AMD's processors. But between two cores' caches,
// their loop of vectors takes half as long again.
void copy_long_part(void *to, const void *from, std::size_t bytes) noexcept
{
#ifdef __x86_64__
    static const bool uses_strings = has_fast_string_copy();
    if (uses_strings) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
        return;
    }
#endif
    std::memmove(to, from, bytes);
}

// The packed bytes are often in shared memory, and so in another core's cache. A copy in short blocks would
// have few of those misses under way at a time, so both directions first prefetch each cache line.
constexpr std::size_t cache_line = 64;

std::size_t pack_scattered(const Buffer &buffer, std::size_t offset, std::byte *to,
                           std::size_t bytes) noexcept
{
    for (std::size_t at = 0; at < bytes; at += cache_line) {
        prefetch_for_writing(to + at);
    }
    if (buffer.convertor != nullptr) {
        return nbx_convertor_pack(buffer.convertor, to, bytes);
    }
    if (buffer.is_on_device) {
        nbx_pml_copy_with_device(to, buffer.base + offset, bytes);
        return bytes;
    }
    for_each_run(buffer, offset, bytes,
                 [&](const std::byte *first, std::size_t at, std::size_t length, std::size_t blocks) {
                     copy_blocks(to + at, static_cast<std::ptrdiff_t>(length), first, buffer.stride, length,
                                 blocks);
                 });
    return bytes;
}

void unpack_scattered(const Buffer &buffer, std::size_t offset, Bytes data) noexcept
{
    for (std::size_t at = 0; at < data.size(); at += cache_line) {
        __builtin_prefetch(&data[at]);
    }
    if (buffer.convertor != nullptr) {
        nbx_convertor_unpack(buffer.convertor, data.data(), data.size());
        return;
    }
    if (buffer.is_on_device) {
        nbx_pml_copy_with_device(buffer.base + offset, data.data(), data.size());
        return;
    }
    for_each_run(buffer, offset, data.size(),
                 [&](std::byte *first, std::size_t at, std::size_t length, std::size_t blocks) {
                     copy_blocks(first, buffer.stride, data.data() + at, static_cast<std::ptrdiff_t>(length),
                                 length, blocks);
                 });
}

} // namespace nbx::pml
