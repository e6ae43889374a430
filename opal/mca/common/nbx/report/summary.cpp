// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/report/summary.h"

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/util/text.hpp"

#include <mutex>
#include <set>

namespace nbx {
namespace {

struct Notes {
    std::mutex mutex;
    std::set<std::string> transports;
    std::set<std::string> fall_backs;
};

// Never destroyed, since a program may call MPI_Finalize from an exit handler.
Notes &notes()
{
    static auto *const all = new Notes;
    return *all;
}

std::string list_of(const std::set<std::string> &items)
{
    return items.empty() ? "none" : join(std::vector<std::string>{items.begin(), items.end()}, ", ");
}

} // namespace

void note_transport(std::string transport)
{
    const std::lock_guard lock{notes().mutex};
    notes().transports.insert(std::move(transport));
}

void note_fall_back(std::string fall_back)
{
    const std::lock_guard lock{notes().mutex};
    notes().fall_backs.insert(std::move(fall_back));
}

} // namespace nbx

void nbx_print_summary(const char *components, bool has_served)
try {
    using namespace nbx;
    const std::lock_guard lock{notes().mutex};
    nbx_print(text("nbx " NBX_VERSION ": ", components,
                   has_served ? "; transports: " + list_of(notes().transports) : "",
                   "; fall-backs: ", list_of(notes().fall_backs))
                  .c_str());
} catch (const std::bad_alloc &) {
    nbx_print(components);
}
