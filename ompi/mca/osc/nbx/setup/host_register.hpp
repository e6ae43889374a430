// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <cstdint>
#include <optional>

namespace nbx::osc {

// A file in the job's directory, in which the processes of a crowded host repeat their modex entries. Asking
// PMIx takes tens of microseconds for each, which at 256 ranks is longer than starting UCX. The file is only
// a cache: for a process that is not in it, PMIx is asked.
class HostRegister {
public:
    struct Entry {
        std::uint32_t wire_version;
        std::int32_t pid;
    };

    static void sign() noexcept;
    static void remove() noexcept;

    HostRegister() noexcept;
    std::optional<Entry> find(nbx_process_name_t process) const noexcept;

private:
    Descriptor file_;
};

} // namespace nbx::osc
