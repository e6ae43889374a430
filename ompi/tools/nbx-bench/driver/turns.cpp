// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/turns.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <cstdlib>
#include <list>
#include <set>

namespace nbx::bench {
namespace {

// A job, and what it is no longer asked because it has failed there.
class Contestant {
public:
    Contestant(const Site &site, const Setup &setup, const Contest &contest, Results &results)
        : contest_{contest}, results_{results}, job_{site, setup}
    {
    }

    void launch() { job_.launch(); }
    void stop() { results_.note(job_.setup(), contest_.title, job_.stop()); }

    bool start()
    {
        if (is_out_) {
            return false;
        }
        const Answer greeting = job_.start();
        is_out_ = !greeting;
        if (job_.setup().is_nbx || !mentions(greeting.output, "A requested component was not found")) {
            results_.note(job_.setup(), contest_.title, greeting);
        }
        return !is_out_;
    }

    void sample(Timing &timing)
    {
        const Row &row = timing.row;
        if (failed_rows_.contains(&row) || failures_[row.group] >= max_failures_in_group || !start()) {
            return;
        }
        const Answer answer = job_.ask(
            text("time ", row.group, " ", row.kernel, " ", row.bytes, contest_.is_near ? " near" : " far"));
        if (answer) {
            timing.samples[job_.setup().name].push_back(std::strtod(answer.words.c_str(), nullptr));
        } else {
            timing.samples.erase(job_.setup().name);
            give_up(row, answer);
        }
    }

private:
    // Starting a job again takes seconds, and waiting for one that hangs much longer.
    static constexpr int max_failures_in_group = 3;
    static constexpr int max_hangs = 2;

    void give_up(const Row &row, Answer answer)
    {
        failed_rows_.insert(&row);
        if (answer.kind == Answer::Kind::unsupported) {
            failures_[row.group] = max_failures_in_group;
            if (job_.setup().is_nbx) {
                answer.kind = Answer::Kind::failed; // nbx must make every window
            }
            results_.note(job_.setup(), row.uses_threads ? row.name() : text(row.group, "/*"), answer);
            return;
        }
        if (answer.kind == Answer::Kind::hung && ++hangs_ == max_hangs) {
            is_out_ = true;
            answer.words += "; its other rows are left out";
        } else if (answer.kind != Answer::Kind::wrong && ++failures_[row.group] == max_failures_in_group) {
            answer.words += text("; its other rows of ", row.group, "/* are left out");
        }
        results_.note(job_.setup(), row.name(), answer);
    }

    const Contest &contest_;
    Results &results_;
    Job job_;
    bool is_out_ = false;
    int hangs_ = 0;
    std::set<const Row *> failed_rows_;
    std::map<std::string_view, int> failures_;
};

using Field = std::list<Contestant>;

// The first job starts alone: it is nbx's, for which a slow start on a crowded host would count as a fault.
void start_together(Field &field)
{
    field.front().start();
    for (auto other = std::next(field.begin()); other != field.end(); ++other) {
        other->launch();
    }
    for (Contestant &contestant : field) {
        contestant.start();
    }
}

// Both return whether the round was finished in time.
bool play_row_by_row(const Site &site, Field &field, std::vector<Timing> &timings)
{
    for (Timing &timing : timings) {
        for (Contestant &contestant : field) {
            if (Clock::now() > site.deadline) {
                return false;
            }
            contestant.sample(timing);
        }
    }
    return true;
}

bool play_job_by_job(const Site &site, Field &field, std::vector<Timing> &timings)
{
    for (Contestant &contestant : field) {
        for (Timing &timing : timings) {
            if (Clock::now() > site.deadline) {
                return false;
            }
            contestant.sample(timing);
        }
        contestant.stop();
    }
    return true;
}

// Returns whether each row has had a turn.
bool play(const Site &site, const Contest &contest, Field &field, std::vector<Timing> &timings)
{
    const auto last_start = Clock::now() + contest.share * (site.deadline - Clock::now());
    if (!site.one_job_at_a_time) {
        start_together(field);
    }
    for (int round = 1; round <= contest.rounds && (round == 1 || Clock::now() < last_start); ++round) {
        if (round == 1 || timings.size() > 20 || site.one_job_at_a_time) {
            show_progress(text(contest.title, round == 1 ? "" : text(", round ", round)));
        }
        if (!(site.one_job_at_a_time ? play_job_by_job : play_row_by_row)(site, field, timings)) {
            return round > 1;
        }
        field.reverse(); // so that no setup always follows the same one
    }
    return true;
}

} // namespace

std::vector<Timing> take_turns(const Site &site, const Contest &contest, Results &results)
{
    Field field;
    for (const Setup &setup : contest.setups) {
        field.emplace_back(site, setup, contest, results);
    }
    std::vector<Timing> timings;
    for (const Row &row : contest.rows) {
        timings.push_back({row, {}});
    }
    if (Clock::now() > site.deadline || !play(site, contest, field, timings)) {
        results.gaps.push_back(text("The time ran out in ", contest.title, "; --seconds gives more."));
        results.is_cut_short = true;
    }
    for (Contestant &contestant : field) {
        contestant.stop();
    }
    return timings;
}

} // namespace nbx::bench
