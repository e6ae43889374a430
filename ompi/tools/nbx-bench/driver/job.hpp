// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/process.hpp"

namespace nbx::bench {

// How jobs are started here.
struct Site {
    Words launcher;
    std::string program; // this one
    std::chrono::seconds patience{};
    Clock::time_point deadline; // after which nothing new starts
    bool one_job_at_a_time = false;
};

// A choice of components.
struct Setup {
    std::string name;
    Words parameters; // NAME=VALUE
    bool is_nbx = false;
    bool uses_threads = false;
};

// What a job says of its ranks.
struct Placement {
    int ranks = 0;
    int hosts = 0;
    bool has_near_partner = false; // another rank on the host of rank 0
    bool has_room_for_threads = false;
    std::string host_names;
};

struct Answer {
    enum class Kind : std::uint8_t { ok, unsupported, wrong, failed, hung };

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

    // Does not wait, so that several jobs can start at once.
    void launch();
    // Launches the job if it is not running, and waits until it is ready.
    Answer start();
    Answer ask(const std::string &request, std::chrono::seconds extra_time = {});
    Answer stop();

private:
    Answer await_answer(Clock::time_point deadline, std::string_view doing);

    const Site &site_;
    Setup setup_;
    std::optional<Process> process_;
    Clock::time_point launched_;
    bool is_ready_ = false;
    Placement placement_;
};

} // namespace nbx::bench
