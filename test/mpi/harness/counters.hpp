// nbx's counters, read as a tool reads them: through MPI_T.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace nbx::test {

using Counts = std::map<std::string, unsigned long long>;

// By how much each counter grew on this rank, leaving out those that did not. The names have no prefix.
Counts counted_during(const std::function<void()> &action, std::string_view prefix = "osc_nbx_");

} // namespace nbx::test
