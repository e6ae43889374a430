// What the kernel says about this process's memory.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

namespace nbx::test {

// Measures from its construction.
class MemoryGrowth {
public:
    MemoryGrowth();

    // The most by which the resident set has exceeded its starting size.
    std::size_t peak_bytes() const;

private:
    std::size_t start_ = 0;
};

// The permission bits of the shared segment that holds an address, or 0 for private memory.
// Nothing when this user may not ask.
std::optional<mode_t> permissions_at(const void *address);

} // namespace nbx::test
