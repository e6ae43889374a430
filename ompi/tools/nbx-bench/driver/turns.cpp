// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/turns.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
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

    Job &job() noexcept { return job_; }
    // In waiting for a start that failed.
    Clock::duration time_lost() const noexcept { return time_lost_; }

    bool start()
    {
        if (is_out_) {
            return false;
        }
        const auto before = Clock::now();
        const Answer greeting = job_.start();
        if (greeting) {
            return true;
        }
        is_out_ = true;
        time_lost_ = Clock::now() - before;
        if (job_.setup().is_nbx || !mentions(greeting.output, "A requested component was not found")) {
            note_and_remember(greeting, results_.hang_at_start);
        }
        return false;
    }

    void stop()
    {
        if (results_.hang_at_end.contains(job_.setup().name)) {
            job_.abandon();
        }
        note_and_remember(job_.stop(), results_.hang_at_end);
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

    void note_and_remember(const Answer &answer, std::set<std::string> &hanging)
    {
        results_.note(job_.setup(), contest_.title, answer);
        if (answer.kind == Answer::Kind::hung && !job_.setup().is_nbx) {
            hanging.insert(job_.setup().name);
        }
    }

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
    Clock::duration time_lost_{};
    int hangs_ = 0;
    std::set<const Row *> failed_rows_;
    std::map<std::string_view, int> failures_;
};

using Field = std::list<Contestant>;

// The first job starts alone: it is nbx's, for which a slow start on a crowded host would count as a fault.
void start_together(Field &field)
{
    field.front().start();
    const auto others = std::next(field.begin());
    std::for_each(others, field.end(), [](Contestant &other) { other.job().launch(); });
    std::for_each(others, field.end(), [](Contestant &other) { other.job().await_ranks(); });
    std::for_each(others, field.end(), [](Contestant &other) { other.start(); });
}

void stop_together(Field &field)
{
    for (Contestant &contestant : field) {
        contestant.job().ask_to_stop();
    }
    for (Contestant &contestant : field) {
        contestant.stop();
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

// The share is not charged for a job that failed to start.
bool has_time(const Site &site, const Contest &contest, const Field &field, Clock::time_point begin)
{
    for (const Contestant &contestant : field) {
        begin += contestant.time_lost();
    }
    return Clock::now() < begin + contest.share * (site.deadline - begin);
}

// Returns whether each row has had a turn.
bool play(const Site &site, const Contest &contest, Field &field, std::vector<Timing> &timings)
{
    const auto begin = Clock::now();
    if (!site.one_job_at_a_time) {
        start_together(field);
    }
    for (int round = 1; round <= contest.rounds && (round == 1 || has_time(site, contest, field, begin));
         ++round) {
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
        if (!results.hang_at_start.contains(setup.name)) {
            field.emplace_back(site, setup, contest, results);
        }
    }
    std::vector<Timing> timings;
    for (const Row &row : contest.rows) {
        timings.push_back({row, {}});
    }
    if (Clock::now() > site.deadline || !play(site, contest, field, timings)) {
        results.gaps.push_back(text("The time ran out in ", contest.title, "; --seconds gives more."));
        results.is_cut_short = true;
    }
    stop_together(field);
    return timings;
}

} // namespace nbx::bench
