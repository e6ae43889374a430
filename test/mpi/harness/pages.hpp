// Zeroed memory straight from the kernel. It costs nothing until touched, and is really gone once released.
#pragma once

#include "harness/handles.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace nbx::test {

class Pages : Pinned {
public:
    explicit Pages(std::size_t bytes) : bytes_{bytes}, base_{map(nullptr, 0)} {}
    ~Pages() { munmap(base_, bytes_); }

    template <class T>
    T *as() const
    {
        return static_cast<T *>(base_);
    }

    // Gives the same addresses new physical pages, as free followed by malloc may do.
    void replace()
    {
        munmap(base_, bytes_);
        base_ = map(base_, MAP_FIXED_NOREPLACE);
    }

private:
    void *map(void *where, int flags) const
    {
        void *base = mmap(where, bytes_, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
        if (base == MAP_FAILED) {
            throw std::bad_alloc{};
        }
        return base;
    }

    std::size_t bytes_;
    void *base_;
};

} // namespace nbx::test
