#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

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

} // namespace nbx::test
