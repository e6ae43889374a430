#pragma once

#include <functional>
#include <string>

namespace nbx::test {

// What the process writes to stderr while `action` runs.
std::string stderr_during(const std::function<void()> &action);

// The last of those texts that was not empty. nbx does not print a line that repeats the one before it.
const std::string &latest_stderr();

} // namespace nbx::test
