// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace nbx {

struct FreeZeroed {
    std::size_t bytes = 0;
    void operator()(void *start) const noexcept;
};

// Throws std::bad_alloc, as operator new does.
void *allocate_zeroed(std::size_t bytes);

// An array whose elements start as zero bytes. A long one takes memory only for the pages that are written.
template <typename T>
class ZeroedArray {
    static_assert(std::is_trivially_destructible_v<T>);

public:
    explicit ZeroedArray(std::size_t size)
        : elements_{static_cast<T *>(allocate_zeroed(size * element_size)), {size * element_size}}
    {
    }

    T &operator[](std::size_t index) const noexcept { return elements_.get()[index]; }

private:
    static constexpr std::size_t element_size =
        sizeof(T); // NOLINT(bugprone-sizeof-expression): may be a pointer

    std::unique_ptr<T, FreeZeroed> elements_;
};

} // namespace nbx
