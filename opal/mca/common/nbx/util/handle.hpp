// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <memory>
#include <type_traits>

namespace nbx {

// A base for a class that is neither copied nor moved, because it owns something or others point to it.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable &) = delete;
    Immovable &operator=(const Immovable &) = delete;
};

// An owner for a handle of a C library, the size of a pointer.
template <auto release>
struct Releaser {
    template <typename T>
    void operator()(T *handle) const noexcept
    {
        release(handle);
    }
};

template <typename Pointer, auto release>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<release>>;

} // namespace nbx
