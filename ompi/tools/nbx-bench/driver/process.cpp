// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/process.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace nbx::bench {
namespace {

using namespace std::chrono_literals;

int checked(int result, const char *call)
{
    if (result < 0) {
        throw std::system_error{errno, std::generic_category(), call};
    }
    return result;
}

struct Pipe {
    Descriptor reader;
    Descriptor writer;
};

Pipe make_pipe()
{
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

// Returns when the other processes that hold the pipe have closed it.
void await_close(Pipe pipe)
{
    pipe.writer = Descriptor{};
    for (pollfd closed{pipe.reader.get(), POLLIN, 0}; poll(&closed, 1, -1) < 0 && errno == EINTR;) {
    }
}

[[noreturn]] void become(const Words &command, const std::array<int, 3> &streams)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM); // for when we are killed, and cannot end the group
    std::signal(SIGPIPE, SIG_DFL);
    for (int stream = 0; stream < 3; ++stream) {
        dup2(streams[stream], stream);
    }
    std::vector<char *> words;
    for (const std::string &word : command) {
        words.push_back(const_cast<char *>(word.c_str()));
    }
    words.push_back(nullptr);
    execvp(words.front(), words.data());
    dprintf(STDERR_FILENO, "%s: %s\n", words.front(), std::strerror(errno));
    _exit(127);
}

} // namespace

Process::Process(const Words &command) : errors_{checked(memfd_create("errors", MFD_CLOEXEC), "memfd_create")}
{
    std::signal(SIGPIPE, SIG_IGN); // a command may end while we write to it
    fcntl(errors_.get(), F_SETFL, O_APPEND);
    prepare_for_process_groups();
    Pipe input = make_pipe();
    Pipe output = make_pipe();
    Pipe until_exec = make_pipe();
    const BlockedSignals until_group_is_known;
    pid_ = checked(fork(), "fork");
    if (pid_ == 0) {
        until_group_is_known.restore();
        become(command, {input.reader.get(), output.writer.get(), errors_.get()});
    }
    input_ = std::move(input.writer);
    output_ = std::move(output.reader);
    await_close(std::move(until_exec));
    group_.emplace(pid_);
}

void Process::write_line(const std::string &line)
{
    dprintf(input_.get(), "%s\n", line.c_str());
}

// The launcher's daemons may keep the pipe open after it has ended.
bool Process::read_more(Clock::time_point deadline)
{
    constexpr int slice_milliseconds = 200;
    for (pollfd readable{output_.get(), POLLIN, 0}; poll(&readable, 1, slice_milliseconds) <= 0;) {
        // It may have written its last words since the poll.
        if ((await_end(Clock::now()) && poll(&readable, 1, 0) <= 0) || Clock::now() > deadline) {
            return false;
        }
    }
    std::array<char, 4096> bytes{};
    const ssize_t count = read(output_.get(), bytes.data(), bytes.size());
    unread_.append(bytes.data(), std::max<ssize_t>(count, 0));
    return count > 0 && Clock::now() <= deadline;
}

std::optional<std::string> Process::read_line(Clock::time_point deadline)
{
    while (unread_.find('\n') == std::string::npos && read_more(deadline)) {
    }
    const std::size_t end = unread_.find('\n');
    if (end == std::string::npos) {
        return std::nullopt;
    }
    std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    return line;
}

std::optional<int> Process::await_end(Clock::time_point deadline) const
{
    for (;; std::this_thread::sleep_for(5ms)) {
        siginfo_t end{};
        if (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0) {
            return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
        }
        if (Clock::now() >= deadline) {
            return std::nullopt;
        }
    }
}

std::string Process::errors() const
{
    std::string text(3000, '\0');
    text.resize(std::max<ssize_t>(pread(errors_.get(), text.data(), text.size(), 0), 0));
    std::erase(text, '\0'); // Open MPI 5 ends its help texts with one
    return text;
}

} // namespace nbx::bench
