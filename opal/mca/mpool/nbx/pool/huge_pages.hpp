// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <string>

namespace nbx::mpool {

// What decides whether memory gets transparent huge pages without asking for them.
struct HugePageSettings {
    std::string anonymous; // the kernel's two settings, as in "always [madvise] never"
    std::string shared;
    std::string glibc_tunables;

    static HugePageSettings of_process();

    // Whether a large block would have huge pages from malloc, but not from the shared heap.
    bool favour_malloc() const;
};

} // namespace nbx::mpool
