// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/report/reporter.hpp"

#include "opal/mca/common/nbx/glue/services.h"

#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {

namespace {

using namespace std::chrono_literals;

// The processes of a host agree on who prints a report through a mark: an empty file in the job's session
// directory. The process that creates the file prints, and then changes its mode to release the others.
constexpr mode_t being_printed = S_IRUSR;
constexpr mode_t printed = S_IRUSR | S_IWUSR;

// Reports with the same topic are printed once. Two ranks that cannot reach each other blame different
// settings for one problem, so that topic omits the setting. Each refused size is a topic of its own.
std::size_t topic_of(std::string_view subject, const Reason &reason)
{
    return std::hash<std::string>{}(text(subject, code_of(reason.cause),
                                         reason.cause == Cause::unreachable ? "" : reason.setting,
                                         reason.cause == Cause::out_of_memory ? reason.step : ""));
}

template <typename Done>
void await(std::chrono::milliseconds timeout, Done done)
{
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!done() && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(200us);
    }
}

// The launcher reads standard error from a pipe, so an empty pipe means that it has all our output.
bool is_standard_error_read() noexcept
{
    struct stat file {};
    int unread = 0;
    return fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode) ||
           ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0;
}

// Runs `print` in one process of this host, and holds the others back until it has finished.
template <typename Print>
void once_on_host(std::size_t topic, Print print)
{
    static std::mutex mutex;
    static std::set<std::size_t> topics;
    const std::lock_guard lock{mutex};
    if (!topics.insert(topic).second) {
        return;
    }
    const char *directory = nbx_job_directory();
    const std::string mark =
        directory != nullptr ? text(directory, "/nbx-told-", nbx_own_name() >> 32U, "-", topic) : "";
    // mknod is atomic, and needs no file descriptor. The error may be that there is none left.
    if (mknod(mark.c_str(), S_IFREG | being_printed, 0) == 0 || errno != EEXIST) {
        print();
        chmod(mark.c_str(), printed);
    } else {
        await(2s, [&] {
            struct stat file {};
            return stat(mark.c_str(), &file) != 0 || (file.st_mode & printed) == printed;
        });
    }
}

} // namespace

void report_once(ReportFormat format, std::string_view subject, const ErrorReport &report)
{
    once_on_host(topic_of(subject, report.reason), [&] {
        nbx_print(format(subject, report).c_str());
        await(200ms, is_standard_error_read);
    });
}

void note_as_reported(std::string_view subject, const ErrorReport &report)
{
    once_on_host(topic_of(subject, report.reason), [] {});
}

void Log::remark(const std::string &words) const
{
    if (is_verbose()) {
        nbx_print(text(component_, ": rank ", nbx_rank_in_job(nbx_own_name()), ": ", words).c_str());
    }
}

} // namespace nbx
