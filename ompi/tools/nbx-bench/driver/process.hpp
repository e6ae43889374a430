// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/options.hpp"
#include "ompi/tools/nbx-bench/driver/process_group.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <chrono>
#include <optional>

namespace nbx::bench {

using Clock = std::chrono::steady_clock;

// A command in a process group of its own, with pipes for its input and output. It does not outlive us.
class Process : Immovable {
public:
    explicit Process(const Words &command);

    void write_line(const std::string &line);
    // Nothing, if the command ends or the deadline passes first.
    std::optional<std::string> read_line(Clock::time_point deadline);

    // Its exit status as a shell gives it, if it has ended by the deadline.
    std::optional<int> await_end(Clock::time_point deadline) const;
    // The start of what it has written to standard error.
    std::string errors() const;

private:
    bool read_more(Clock::time_point deadline);

    Descriptor input_;
    Descriptor output_;
    Descriptor errors_; // a file, so that the command never waits for us to read it
    std::string unread_;
    pid_t pid_ = -1;
    std::optional<ProcessGroup> group_;
};

} // namespace nbx::bench
