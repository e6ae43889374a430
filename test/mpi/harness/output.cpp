#include "harness/output.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace nbx::test {
namespace {

std::string latest;

} // namespace

std::string stderr_during(const std::function<void()> &action)
{
    const int original = dup(STDERR_FILENO);
    const int capture = memfd_create("stderr", 0);
    dup2(capture, STDERR_FILENO);
    action();
    dup2(original, STDERR_FILENO);
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(pread(capture, text.data(), text.size(), 0), 0));
    close(capture);
    close(original);
    latest = text.empty() ? latest : text;
    return text;
}

const std::string &latest_stderr()
{
    return latest;
}

} // namespace nbx::test
