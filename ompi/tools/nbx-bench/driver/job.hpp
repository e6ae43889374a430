// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/process.hpp"

#include <memory>

namespace nbx::bench {

// How jobs are started here.
struct Site {
    Words launcher;
    std::string program; // this one
    std::chrono::seconds patience{};
    Clock::time_point deadline; // after which nothing new starts
    bool one_job_at_a_time = false;

    // For the launcher to start the ranks, and again for their MPI_Init.
    std::chrono::seconds patience_at_start() const noexcept { return 3 * patience; }
};

// A choice of components.
struct Setup {
    std::string name;
    Words parameters; // NAME=VALUE
    bool is_nbx = false;
    bool uses_threads = false;
};

// With these parameters, and mpool/nbx even where the site excludes it.
Setup setup_of_nbx(std::string name, Words parameters);

// What a job says of its ranks.
struct Placement {
    int ranks = 0;
    int hosts = 0;
    bool has_near_partner = false; // another rank on the host of rank 0
    bool has_room_for_threads = false;
    std::string host_names;
};

struct Answer {
    // `not_started` says that the launcher has started no rank, which tells nothing about the components.
    enum class Kind : std::uint8_t { ok, unsupported, wrong, failed, hung, not_started };

    Kind kind = Kind::ok;
    std::string words;
    std::string output{}; // the job's standard error, if it has failed or hung

    explicit operator bool() const noexcept { return kind == Kind::ok; }
};

// The ranks of one setup. They start at the first request, and again at the next one after a failure.
class Job : Immovable {
public:
    Job(const Site &site, Setup setup) : site_{site}, setup_{std::move(setup)} {}
    ~Job() { stop(); }

    const Setup &setup() const noexcept { return setup_; }
    const Placement &placement() const noexcept { return placement_; }

    // Each of these three steps makes those before it, if they have not been made. So several jobs can start
    // at once.
    void launch();
    void await_ranks();
    // Waits until the job is ready for requests.
    Answer start();

    Answer ask(const std::string &request, std::chrono::seconds extra_time = {});

    // Does not wait, so that several jobs can finalize at once.
    void ask_to_stop();
    Answer stop();
    // Ends the job without letting it finalize.
    void abandon() { run_.reset(); }

private:
    // One launch of the job.
    struct Run {
        explicit Run(const Words &command) : process{command} {}

        Process process;
        Clock::time_point launched = Clock::now();
        std::optional<Clock::time_point> ranks_started;
        bool is_ready = false;
        std::optional<Clock::time_point> asked_to_stop;
    };

    Answer await_answer(Clock::time_point deadline, std::string_view doing);

    const Site &site_;
    Setup setup_;
    std::unique_ptr<Run> run_;
    Placement placement_;
};

} // namespace nbx::bench
