// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace nbx {

// A range of addresses, or of offsets in a file.
struct Extent {
    std::uint64_t start = 0;
    std::uint64_t size = 0;

    std::uint64_t end() const noexcept { return start + size; }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated 0 for a pointer
    auto operator<=>(const Extent &) const = default;
};

// The free parts of a range, for a best-fit allocator. It keeps nothing inside the range itself, so free
// pages are never touched.
class FreeRanges {
public:
    // Returns the start of what was taken. `alignment` is a power of two.
    std::optional<std::uint64_t> take(std::uint64_t size, std::uint64_t alignment = 1);
    // Returns the free range that this has become part of.
    Extent give(Extent range);

private:
    void insert(const Extent &range);
    void erase(const Extent &range) noexcept;

    std::map<std::uint64_t, std::uint64_t> sizes_by_start_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> sizes_and_starts_;
};

} // namespace nbx
