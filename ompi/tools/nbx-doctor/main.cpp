// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/report.hpp"
#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"

#include <cstdio>

namespace {

using namespace nbx;
using namespace nbx::doctor;

enum ExitStatus : int { can_serve = 0, cannot_serve = 1, misused = 2 };

constexpr const char *usage = R"(Usage: [mpirun OPTION...] nbx-doctor [--json]

Says whether nbx can serve MPI windows here, and if not, why. It checks versions, transports,
limits, nbx's parameters, each UCX_ setting, whether Open MPI finds nbx, and known hazards.
Start it as you start your program. Under mpirun it also checks that the ranks reach each
other, and shows what differs between them.

  --json     print the report as JSON
  --version  print nbx's version
  --help     print this text

Exit status: 0 if nbx can serve, 1 if it cannot, 2 for a wrong option or a failure of its own.
)";

ExitStatus diagnose(bool wants_json)
{
    Overrides environment;
    // Under a launcher the doctor sees only what a program would.
    const auto own_directory = Job::is_launched() ? std::nullopt : unsearched_component_directory();
    if (own_directory) {
        environment.set(search_path_variable, *own_directory + ":SYSTEM_DEFAULT:USER_DEFAULT");
    }
    const Installation installation{own_directory.has_value()};

    // Open MPI ends the job if a named component is missing, and pml/nbx ends it if UCX does not start. The
    // doctor must live to report both.
    if (const std::string osc = installation.text("osc"); !osc.empty() && !osc.starts_with('^')) {
        environment.set("OMPI_MCA_osc", "^nbx,ucx");
    }
    if (installation.is_named("nbx", "pml")) {
        environment.set("OMPI_MCA_pml", "^nbx,ucx");
    }
    const Job job;
    const Diagnosis diagnosis = examine(job, installation);
    if (job.rank() == 0) {
        std::fputs((wants_json ? as_json(diagnosis) : as_text(diagnosis)).c_str(), stdout);
        std::fflush(stdout);
    }
    // Only rank 0 fails: if another rank did, the launcher could kill rank 0 before the report is out.
    return diagnosis.report && job.rank() == 0 ? cannot_serve : can_serve;
}

ExitStatus run(const Names &arguments)
{
    const Names options{"--json", "--help", "--version"};
    for (const std::string &argument : arguments) {
        if (!holds(options, argument) && argument != "-h") {
            const std::string advice = nearest(argument, options).value_or("--help");
            std::fprintf(stderr, "nbx-doctor: unknown option %s; try %s\n", argument.c_str(), advice.c_str());
            return misused;
        }
    }
    if (holds(arguments, "--help") || holds(arguments, "-h")) {
        std::fputs(usage, stdout);
        return can_serve;
    }
    if (holds(arguments, "--version")) {
        std::puts("nbx-doctor " NBX_VERSION);
        return can_serve;
    }
    return diagnose(holds(arguments, "--json"));
}

} // namespace

int main(int argc, char **argv)
try {
    return run({argv + 1, argv + argc});
} catch (const std::exception &failure) {
    std::fprintf(stderr, "nbx-doctor: %s\n", failure.what());
    return misused;
}
