// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/session.hpp"

#include "ompi/tools/nbx-bench/driver/doctor.hpp"
#include "ompi/tools/nbx-bench/driver/tuning.hpp"
#include "ompi/tools/nbx-bench/driver/turns.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

namespace nbx::bench {
namespace {

namespace fs = std::filesystem;

// Stock osc/ucx and pml/ucx otherwise serve only on InfiniBand.
Setup stock(const std::string &name, const std::string &osc, const std::string &pml)
{
    return {
        name,
        {"osc=" + osc, "pml=" + pml, "mpool=^nbx", "opal_common_ucx_tls=any", "opal_common_ucx_devices=any"}};
}

// osc/nbx runs on the pml that the site has chosen.
std::vector<Setup> one_sided_setups()
{
    return {setup_of_nbx(nbx_setup, {"osc=nbx"}), stock("sm", "sm", "ob1"),
            stock("rdma", "rdma", "ob1"),         stock("pt2pt", "pt2pt", "ob1"),
            stock("ucx", "ucx", "ucx"),           stock("portals4", "portals4", "cm")};
}

std::vector<Setup> message_setups()
{
    return {setup_of_nbx(nbx_setup, {"pml=nbx"}), stock("ob1", "^nbx", "ob1"), stock("ucx", "^nbx", "ucx"),
            stock("cm", "^nbx", "cm")};
}

// With the nbx-env that was installed beside us, the jobs find that installation's components.
Site site_for(const Options &options)
{
    const fs::path program = fs::read_symlink("/proc/self/exe");
    Site site{options.launcher, program, std::chrono::seconds{options.patience},
              Clock::now() + std::chrono::seconds{options.seconds}, options.one_job_at_a_time};
    if (const fs::path nbx_env = program.parent_path() / "nbx-env"; exists(nbx_env)) {
        site.launcher.insert(site.launcher.begin(), nbx_env);
    }
    // Slurm otherwise runs one step at a time on a core, and copies our requests to ranks that never read
    // them.
    setenv("SLURM_OVERLAP", "1", 0);
    setenv("SLURM_STDINMODE", "0", 0);
    return site;
}

// Where a site has fixed one of the job's parameters, nbx's jobs would run on the same components as the
// others.
std::optional<Misuse> verify_parameters(Job &job)
{
    for (const std::string &setting : job.setup().parameters) {
        const std::string name = setting.substr(0, setting.find('='));
        const Answer answer = job.ask("verify " + name);
        if (answer.kind == Answer::Kind::unsupported) {
            return Misuse{text("it must choose the components of its jobs, but cannot set the parameter ",
                               name, " (", answer.words,
                               "); look for it in openmpi-mca-params-override.conf")};
        }
        if (!answer) {
            return Misuse{text("a job without nbx cannot read the parameter ", name, ": ", answer.words, "\n",
                               answer.output)};
        }
    }
    return std::nullopt;
}

// Two jobs without nbx show whether the launcher works, and whether it runs them on the same hosts at once.
std::optional<Misuse> try_launcher(Site &site, Results &results)
{
    // No component is called nbx-bench, so no site has fixed these very values.
    const Setup plain{"Open MPI", {"osc=^nbx,nbx-bench", "pml=^nbx,nbx-bench", "mpool=^nbx,nbx-bench"}};
    Job first{site, plain};
    if (const Answer greeting = first.start(); !greeting) {
        return Misuse{text("no MPI job starts, even without nbx: ", greeting.words,
                           greeting.kind == Answer::Kind::hung ? "; --patience waits longer" : "", "\n",
                           greeting.output)};
    }
    results.placement = first.placement();
    if (results.placement.ranks < 2) {
        return Misuse{
            "the launcher must start an MPI job of two ranks or more, and a rank found itself alone"};
    }
    if (auto misuse = verify_parameters(first)) {
        return misuse;
    }
    show_progress(text(results.placement.ranks, " ranks on ", results.placement.host_names));
    if (Job second{site, plain};
        !site.one_job_at_a_time &&
        (!second.start() || second.placement().host_names != first.placement().host_names)) {
        show_progress("the launcher does not run two jobs on the same hosts, so they will run one at a time");
        site.one_job_at_a_time = true;
    }
    results.one_job_at_a_time = site.one_job_at_a_time;
    return std::nullopt;
}

void run_checks(const Site &site, const Setup &setup, const Words &names, double seconds_each,
                Results &results)
{
    Job job{site, setup};
    for (const std::string &name : names) {
        if (Clock::now() > site.deadline) {
            results.gaps.push_back(
                text("The time ran out in checking ", setup.name, "; --seconds gives more."));
            results.is_cut_short = true;
            break;
        }
        if (const Answer greeting = job.start(); !greeting) {
            results.note(setup, "checking", greeting);
            break;
        }
        show_progress(text("checking ", setup.name, ": ", name));
        const Answer answer = job.ask(text("check ", name, " ", results.seed, " ", seconds_each),
                                      std::chrono::seconds{1 + static_cast<int>(seconds_each)});
        results.checks.push_back({setup.name, name, answer});
        results.note(setup, name, answer);
    }
    results.note(setup, "checking", job.stop());
}

void check(const Site &site, const Options &options, Results &results)
{
    const double seconds = std::min(0.2 * options.rounds, 0.01 * options.seconds);
    Words names{"random_programs", "locks", "atomics", "computing_target"};
    run_checks(site, setup_of_nbx("osc/nbx", {"osc=nbx"}), names, seconds, results);
    names.emplace_back("messages");
    run_checks(site, setup_of_nbx("osc/nbx with pml/nbx", {"osc=nbx", "pml=nbx"}), names, seconds, results);
}

// The thread level is a job's for life, and costs time, so rows with threads have jobs of their own.
void time_rows(const Site &site, const Options &options, bool one_sided, bool threads, Results &results)
{
    const double share = one_sided ? 0.6 : 0.3;
    Contest contest{text("timing ", one_sided ? "windows" : "messages", threads ? " with threads" : ""),
                    one_sided ? one_sided_setups() : message_setups(),
                    rows_matching(options.rows),
                    results.placement.hosts == 1,
                    options.rounds,
                    threads ? 0.2 : share};
    std::erase_if(contest.rows, [&](const Row &row) {
        return row.is_one_sided() != one_sided || row.uses_threads != threads;
    });
    if (contest.rows.empty()) {
        return;
    }
    if (threads && !results.placement.has_room_for_threads) {
        results.gaps.push_back(text("A rank is bound to one core, so there was no ", contest.title, "."));
        return;
    }
    for (Setup &setup : contest.setups) {
        setup.uses_threads = threads;
    }
    const std::vector<Timing> timings = take_turns(site, contest, results);
    results.timings.insert(results.timings.end(), timings.begin(), timings.end());
}

} // namespace

std::variant<Results, Misuse> run_session(const Options &options)
{
    Site site = site_for(options);
    Results results;
    results.launcher = options.launcher;
    results.seed = options.seed != 0 ? options.seed : 1 + static_cast<int>(std::random_device{}() % 999'999);
    show_progress("trying the launcher");
    if (auto misuse = try_launcher(site, results)) {
        return *misuse;
    }
    show_progress("asking nbx-doctor");
    results.doctor = consult_doctor(site);
    if (results.doctor.empty()) {
        results.gaps.emplace_back("nbx-doctor gave no report.");
    }
    if (options.checks) {
        check(site, options, results);
    }
    // Times are worth nothing beside wrong results.
    if (results.has_fault() && (options.times || options.tunes)) {
        results.gaps.emplace_back("Nothing was timed, since a check has failed.");
        return results;
    }
    for (const bool threads : {false, true}) {
        for (const bool one_sided : {true, false}) {
            if (options.times) {
                time_rows(site, options, one_sided, threads, results);
            }
        }
    }
    if (options.tunes) {
        tune(site, options.rounds, results);
    }
    return results;
}

} // namespace nbx::bench
