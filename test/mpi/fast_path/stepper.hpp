// Runs code one instruction at a time, to see what it executes. x86-64 only.
#pragma once

#include <functional>
#include <string_view>

namespace nbx::test {

struct Instructions {
    int executed = 0;
    int atomic = 0; // with a lock prefix, or an exchange with memory
};

// Counts only inside the loaded files whose name contains `file_name_part`; "" is the program itself.
// Counts nothing where single-stepping is not available.
Instructions instructions_during(std::string_view file_name_part, const std::function<void()> &action);

} // namespace nbx::test
