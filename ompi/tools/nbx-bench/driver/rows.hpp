// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/options.hpp"

namespace nbx::bench {

// One kernel at one size, on one kind of window or on none.
struct Row {
    std::string_view group;
    std::string_view kernel;
    int bytes = 0; // 0 for a kernel without sizes
    bool uses_threads = false;

    // "create/put_4096"
    std::string name() const;
    bool is_one_sided() const noexcept;

    bool operator==(const Row &) const = default;
};

// The rows whose names match one of the shell patterns.
std::vector<Row> rows_matching(const Words &patterns);

} // namespace nbx::bench
