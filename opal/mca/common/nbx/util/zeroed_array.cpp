// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/util/zeroed_array.hpp"

#include <cstring>
#include <new>

#include <sys/mman.h>

namespace nbx {
namespace {

// A shorter array has too few pages to leave untouched for the system calls to pay.
constexpr std::size_t min_mapped_bytes = std::size_t{16} << 10;

} // namespace

// calloc() would clear, and so touch, any memory that it reuses.
void *allocate_zeroed(std::size_t bytes)
{
    if (bytes < min_mapped_bytes) {
        return std::memset(::operator new(bytes), 0, bytes);
    }
    void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw std::bad_alloc{};
    }
    madvise(start, bytes, MADV_NOHUGEPAGE); // or one store could cost a huge page
    return start;
}

void FreeZeroed::operator()(void *start) const noexcept
{
    if (bytes < min_mapped_bytes) {
        ::operator delete(start);
    } else {
        munmap(start, bytes);
    }
}

} // namespace nbx
