// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/server.hpp"

#include "ompi/tools/nbx-bench/protocol.hpp"
#include "ompi/tools/nbx-bench/rank/answer.hpp"
#include "ompi/tools/nbx-bench/rank/checks.hpp"
#include "ompi/tools/nbx-bench/rank/parameters.hpp"
#include "ompi/tools/nbx-bench/rank/sampler.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cstdio>
#include <sstream>

#include <poll.h>
#include <unistd.h>

namespace nbx::bench {
namespace {

using Request = std::array<char, 128>;
constexpr int request_tag = 77;

// Other jobs are timed on the same cores while this one waits, so it sleeps. Its peers may still need it to
// finish their last messages.
bool has_request()
{
    int found = 0;
    for (int attempt = 0; attempt < 2 && found == 0; ++attempt) {
        MPI_Iprobe(0, request_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    return found != 0;
}

Request pass_on_request(const Team &team)
{
    constexpr int nap_milliseconds = 20;
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, nap_milliseconds) <= 0;) {
        has_request();
    }
    Request request{};
    // The driver waits for each answer, so no second line can hide in stdio's buffer.
    if (std::fgets(request.data(), request.size(), stdin) == nullptr) {
        request = {"quit"};
    }
    for (int rank = 1; rank < team.size; ++rank) {
        MPI_Send(request.data(), request.size(), MPI_CHAR, rank, request_tag, MPI_COMM_WORLD);
    }
    return request;
}

Request await_request()
{
    constexpr int nap_microseconds = 4000;
    while (!has_request()) {
        usleep(nap_microseconds);
    }
    Request request{};
    MPI_Recv(request.data(), request.size(), MPI_CHAR, 0, request_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return request;
}

std::string answer_time(const Team &team, Sampler &sampler, std::istream &words)
{
    std::string group;
    std::string kernel;
    int bytes = 0;
    std::string place;
    words >> group >> kernel >> bytes >> place;
    const auto partner = place == "near" ? team.near : team.far;
    return partner ? sampler.sample(group, kernel, bytes, *partner) : unsupported("there is no such rank");
}

std::string answer_check(const Team &team, std::istream &words)
{
    static const std::map<std::string, std::string (*)(const Trial &)> checks{
        {"random_programs", check_random_programs},
        {"locks", check_locks},
        {"atomics", check_atomics},
        {"computing_target", check_computing_target},
        {"messages", check_messages},
    };
    std::string name;
    Trial trial{team, 0, 0};
    words >> name >> trial.seed >> trial.seconds;
    const auto check = checks.find(name);
    return check != checks.end() ? check->second(trial) : unsupported("this nbx-bench has no such check");
}

void print_line(const std::string &line)
{
    std::puts(line.c_str());
    std::fflush(stdout);
}

void send_answer(const Team &team, const std::string &answer)
{
    if (team.rank == 0) {
        print_line(text(answer_mark, answer));
    }
}

void answer_requests(const Team &team)
{
    Sampler sampler{team};
    Parameters parameters;
    send_answer(team, ok(text(team.size, " ", team.hosts, " ", team.near ? 1 : 0, " ",
                              team.has_room_for_threads ? 1 : 0, " ", team.host_names)));
    for (;;) {
        std::istringstream words{(team.rank == 0 ? pass_on_request(team) : await_request()).data()};
        std::string verb;
        words >> verb;
        if (verb == "time") {
            send_answer(team, answer_time(team, sampler, words));
        } else if (verb == "check") {
            send_answer(team, answer_check(team, words));
        } else if (std::string name; verb == "read" && words >> name) {
            send_answer(team, parameters.read(name));
        } else if (verb == "verify" && words >> name) {
            send_answer(team, parameters.verify(team, name));
        } else {
            return;
        }
    }
}

} // namespace

void serve(std::span<const std::string> arguments)
{
    int level = MPI_THREAD_SINGLE;
    // Set here, the parameters reach every host whatever the launcher forwards.
    for (const std::string &argument : arguments) {
        if (argument == threads_option) {
            level = MPI_THREAD_MULTIPLE;
        } else if (const std::size_t sign = argument.find('='); sign != std::string::npos) {
            set_parameter(argument.substr(0, sign), argument.substr(sign + 1));
        }
    }
    print_line(text(start_mark));
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, level, &provided);
    if (const Team team = Team::gather(); provided < level) {
        send_answer(team, unsupported("it lacks MPI_THREAD_MULTIPLE"));
    } else {
        answer_requests(team);
    }
    MPI_Finalize();
}

} // namespace nbx::bench
