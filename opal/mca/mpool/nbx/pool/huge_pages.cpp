// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/mpool/nbx/pool/huge_pages.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <fstream>

namespace nbx::mpool {
namespace {

std::string kernel_setting(const std::string &name)
{
    std::string line;
    std::getline(std::ifstream{"/sys/kernel/mm/transparent_hugepage/" + name}, line);
    return line;
}

} // namespace

HugePageSettings HugePageSettings::of_process()
{
    return {kernel_setting("enabled"), kernel_setting("shmem_enabled"),
            value_of_variable("GLIBC_TUNABLES").value_or("")};
}

bool HugePageSettings::favour_malloc() const
{
    const bool glibc_asks = mentions(glibc_tunables, "glibc.malloc.hugetlb=") &&
                            !mentions(glibc_tunables, "glibc.malloc.hugetlb=0");
    const bool heap_has_them =
        mentions(shared, "[always]") || mentions(shared, "[within_size]") || mentions(shared, "[force]");
    return (glibc_asks || mentions(anonymous, "[always]")) && !heap_has_them;
}

} // namespace nbx::mpool
