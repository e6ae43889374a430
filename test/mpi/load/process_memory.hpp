// What the kernel says about this process's memory.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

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
// The same for each mapping whose path starts like this.
std::vector<std::optional<mode_t>> permissions_of_files(std::string_view prefix);

} // namespace nbx::test
