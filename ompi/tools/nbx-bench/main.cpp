// SPDX-License-Identifier: BSD-3-Clause
// One program is both the driver, which makes no MPI call, and each rank of the jobs that it launches. It
// links to nothing of nbx or UCX, so that the stock components are timed as any program would find them.
#include "ompi/tools/nbx-bench/driver/report.hpp"
#include "ompi/tools/nbx-bench/driver/session.hpp"
#include "ompi/tools/nbx-bench/protocol.hpp"
#include "ompi/tools/nbx-bench/rank/server.hpp"

#include <cstdio>
#include <cstdlib>

namespace {

using namespace nbx::bench;

enum ExitStatus : int { no_fault = 0, fault = 1, misused = 2 };

ExitStatus refuse(const Misuse &misuse)
{
    std::fprintf(stderr, "nbx-bench: %s\n", misuse.words.c_str());
    return misused;
}

std::optional<Misuse> find_misuse(const Options &options)
{
    if (std::getenv("OMPI_COMM_WORLD_RANK") != nullptr) {
        return Misuse{"it starts the launcher itself, so run it as: nbx-bench -- mpirun ..."};
    }
    for (const std::string &pattern : options.rows) {
        if (rows_matching({pattern}).empty()) {
            return Misuse{"no row matches '" + pattern + "'; --list prints their names"};
        }
    }
    return std::nullopt;
}

ExitStatus drive(const Options &options)
{
    if (options.wants_help || options.wants_version) {
        std::fputs(options.wants_help ? usage : "nbx-bench " NBX_VERSION "\n", stdout);
        return no_fault;
    }
    if (const auto misuse = find_misuse(options)) {
        return refuse(*misuse);
    }
    if (options.wants_list) {
        for (const Row &row : rows_matching(options.rows)) {
            std::puts(row.name().c_str());
        }
        return no_fault;
    }
    const auto outcome = run_session(options);
    if (const auto *misuse = std::get_if<Misuse>(&outcome)) {
        return refuse(*misuse);
    }
    const auto &results = std::get<Results>(outcome);
    std::fputs((options.wants_json ? as_json(results) : as_text(results)).c_str(), stdout);
    return results.has_fault() ? fault : no_fault;
}

} // namespace

int main(int argc, char **argv)
try {
    const Words arguments{argv + 1, argv + argc};
    if (!arguments.empty() && arguments.front() == rank_option) {
        serve(std::span{arguments}.subspan(1));
        return no_fault;
    }
    const auto parsed = parse_options(arguments);
    if (const auto *misuse = std::get_if<Misuse>(&parsed)) {
        return refuse({misuse->words + "; try --help"});
    }
    return drive(std::get<Options>(parsed));
} catch (const std::exception &failure) {
    return refuse({failure.what()});
}
