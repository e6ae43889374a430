// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/job.hpp"

#include "ompi/tools/nbx-bench/protocol.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <sstream>

namespace nbx::bench {
namespace {

using namespace std::chrono_literals;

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

} // namespace

void Job::launch()
{
    if (process_) {
        return;
    }
    Words command = site_.launcher;
    command.push_back(site_.program);
    command.emplace_back(rank_option);
    if (setup_.uses_threads) {
        command.emplace_back(threads_option);
    }
    command.insert(command.end(), setup_.parameters.begin(), setup_.parameters.end());
    process_.emplace(command);
    launched_ = Clock::now();
    is_ready_ = false;
}

Answer Job::start()
{
    launch();
    if (is_ready_) {
        return {};
    }
    Answer greeting = await_answer(launched_ + 3 * site_.patience, " while starting");
    if (greeting) {
        std::istringstream{greeting.words} >> placement_.ranks >> placement_.hosts >>
            placement_.has_near_partner >> placement_.has_room_for_threads >> placement_.host_names;
        is_ready_ = true;
    } else {
        process_.reset();
    }
    return greeting;
}

Answer Job::ask(const std::string &request, std::chrono::seconds extra_time)
{
    if (Answer greeting = start(); !greeting) {
        return greeting;
    }
    process_->write_line(request);
    return await_answer(Clock::now() + site_.patience + extra_time, "");
}

Answer Job::await_answer(Clock::time_point deadline, std::string_view doing)
{
    while (const auto line = process_->read_line(deadline)) {
        if (const std::size_t mark = line->find(answer_mark); mark != std::string::npos) {
            return parse_answer(line->substr(mark + answer_mark.size()));
        }
    }
    Answer failure = failure_of(*process_, process_->await_end(deadline), doing);
    process_.reset();
    return failure;
}

// Only nbx is judged by how it ends, so the others get little time.
Answer Job::stop()
{
    Answer answer;
    if (process_ && is_ready_) {
        process_->write_line("quit");
        const auto deadline = Clock::now() + (setup_.is_nbx ? site_.patience : 2s);
        while (process_->read_line(deadline)) {
        }
        if (const auto status = process_->await_end(deadline); status != 0) {
            answer = failure_of(*process_, status, " while finalizing");
        }
    }
    process_.reset();
    return answer;
}

} // namespace nbx::bench
