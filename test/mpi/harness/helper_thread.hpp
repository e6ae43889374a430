#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

namespace nbx::test {

// The word after `field` in the kernel's status of nbx's progress thread. Nothing if there is none.
inline std::optional<std::string> helper_status(const std::string &field)
{
    for (const auto &thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
        std::ifstream status{thread.path() / "status"};
        std::string word;
        if (status >> word >> word && word == "nbx-helper") {
            while (status >> word && word != field) {
            }
            status >> word;
            return word;
        }
    }
    return std::nullopt;
}

// Whether the progress thread sleeps through a tenth of a second. Earlier wake-ups may spoil some attempts.
inline bool helper_comes_to_rest(int attempts)
{
    const auto turns = [] { return helper_status("voluntary_ctxt_switches:"); };
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const auto before = turns();
        std::this_thread::sleep_for(std::chrono::milliseconds{100});
        if (before && turns() == before && helper_status("State:") == "S") {
            return true;
        }
    }
    return false;
}

} // namespace nbx::test
