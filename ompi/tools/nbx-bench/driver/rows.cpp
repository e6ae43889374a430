// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/rows.hpp"

#include "ompi/tools/nbx-bench/rank/kernel.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace nbx::bench {
namespace {

void add_rows(std::vector<Row> &rows, std::string_view group, std::span<const Kernel> kernels)
{
    for (const Kernel &kernel : kernels) {
        for (const int bytes : kernel.sizes) {
            rows.push_back({group, kernel.name, bytes, kernel.uses_threads});
        }
        if (kernel.sizes.empty() && !kernel.is_for_tuning) {
            rows.push_back({group, kernel.name, 0, kernel.uses_threads});
        }
    }
}

} // namespace

std::string Row::name() const
{
    return text(group, "/", kernel, bytes != 0 ? text("_", bytes) : "");
}

bool Row::is_one_sided() const noexcept
{
    return group != message_group;
}

std::vector<Row> rows_matching(const Words &patterns)
{
    std::vector<Row> rows;
    for (const std::string_view flavour : flavour_names) {
        add_rows(rows, flavour, one_sided_kernels());
    }
    add_rows(rows, message_group, message_kernels());
    std::erase_if(rows, [&](const Row &row) {
        return std::none_of(patterns.begin(), patterns.end(), [&](const std::string &pattern) {
            return fnmatch(pattern.c_str(), row.name().c_str(), 0) == 0;
        });
    });
    return rows;
}

} // namespace nbx::bench
