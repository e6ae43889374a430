// Counts what the calling thread asks of UCX and of the heap. The program defines those functions itself, so
// the dynamic linker binds nbx's calls to them.
#pragma once

#include <cstddef>
#include <functional>

namespace nbx::test {

struct Activity {
    int puts = 0;          // calls of ucp_put_nbx
    int gets = 0;          // calls of ucp_get_nbx
    std::size_t bytes = 0; // in both kinds
    int allocations = 0;   // not counting UCX's own, inside those calls
};

// False under a sanitizer, which has to own the allocator.
bool can_count_allocations();

Activity activity_during(const std::function<void()> &action);

} // namespace nbx::test
