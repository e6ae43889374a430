// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/job.hpp"

#include "ompi/tools/nbx-bench/protocol.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <sstream>

namespace nbx::bench {
namespace {

Answer parse_answer(const std::string &line)
{
    const std::size_t space = line.find(' ');
    const std::string verb = line.substr(0, space);
    std::string words = space == std::string::npos ? "" : line.substr(space + 1);
    if (verb == "ok") {
        return {Answer::Kind::ok, std::move(words)};
    }
    return {verb == "unsupported" ? Answer::Kind::unsupported : Answer::Kind::wrong, std::move(words)};
}

Answer failure_of(const Process &process, std::optional<int> status, std::string_view doing)
{
    return status
               ? Answer{Answer::Kind::failed, text("it ended with status ", *status, doing), process.errors()}
               : Answer{Answer::Kind::hung, text("it hung", doing), process.errors()};
}

Answer failure_to_start(const Process &process, std::optional<int> status, std::chrono::seconds patience)
{
    return {Answer::Kind::not_started,
            status
                ? text("the launcher ended with status ", *status, " and started no rank")
                : text("the launcher started no rank in ", patience.count(),
                       " seconds; if jobs wait in a queue, run nbx-bench in an allocation, as with salloc"),
            process.errors()};
}

} // namespace

Setup setup_of_nbx(std::string name, Words parameters)
{
    parameters.emplace_back("mpool=nbx");
    return {std::move(name), std::move(parameters), true};
}

void Job::launch()
{
    if (run_) {
        return;
    }
    Words command = site_.launcher;
    command.push_back(site_.program);
    command.emplace_back(rank_option);
    if (setup_.uses_threads) {
        command.emplace_back(threads_option);
    }
    command.insert(command.end(), setup_.parameters.begin(), setup_.parameters.end());
    run_ = std::make_unique<Run>(command);
}

void Job::await_ranks()
{
    launch();
    while (!run_->ranks_started) {
        const auto line = run_->process.read_line(run_->launched + site_.patience_at_start());
        if (!line) {
            return;
        }
        if (mentions(*line, start_mark)) {
            run_->ranks_started = Clock::now();
        }
    }
}

Answer Job::start()
{
    await_ranks();
    if (run_->is_ready) {
        return {};
    }
    const auto patience = site_.patience_at_start();
    Answer greeting =
        run_->ranks_started
            ? await_answer(*run_->ranks_started + patience, " while starting")
            : failure_to_start(run_->process, run_->process.await_end(run_->launched + patience), patience);
    if (greeting) {
        std::istringstream{greeting.words} >> placement_.ranks >> placement_.hosts >>
            placement_.has_near_partner >> placement_.has_room_for_threads >> placement_.host_names;
        run_->is_ready = true;
    } else {
        abandon();
    }
    return greeting;
}

Answer Job::ask(const std::string &request, std::chrono::seconds extra_time)
{
    if (Answer greeting = start(); !greeting) {
        return greeting;
    }
    run_->process.write_line(request);
    return await_answer(Clock::now() + site_.patience + extra_time, "");
}

Answer Job::await_answer(Clock::time_point deadline, std::string_view doing)
{
    while (const auto line = run_->process.read_line(deadline)) {
        if (const std::size_t mark = line->find(answer_mark); mark != std::string::npos) {
            return parse_answer(line->substr(mark + answer_mark.size()));
        }
    }
    Answer failure = failure_of(run_->process, run_->process.await_end(deadline), doing);
    abandon();
    return failure;
}

void Job::ask_to_stop()
{
    if (run_ && run_->is_ready && !run_->asked_to_stop) {
        run_->process.write_line("quit");
        run_->asked_to_stop = Clock::now();
    }
}

Answer Job::stop()
{
    ask_to_stop();
    Answer answer;
    if (run_ && run_->asked_to_stop) {
        const auto deadline = *run_->asked_to_stop + site_.patience;
        while (run_->process.read_line(deadline)) {
        }
        if (const auto status = run_->process.await_end(deadline); status != 0) {
            answer = failure_of(run_->process, status, " while finalizing");
        }
    }
    abandon();
    return answer;
}

} // namespace nbx::bench
