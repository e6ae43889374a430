#pragma once

#include "harness/handles.hpp"

#include <unistd.h>

#include <csignal>
#include <ctime>

namespace nbx::test {

// Puts this process to sleep again and again, as a busy machine would, so that others run in the middle of
// its calls.
class Interruptions : Pinned {
public:
    Interruptions()
    {
        (void)std::signal(SIGUSR1, [](int) { usleep(1); }); // NOLINT(bugprone-signal-handler)
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGUSR1;
        timer_create(CLOCK_MONOTONIC, &event, &timer_);
        const itimerspec often{.it_interval = {0, 170'000}, .it_value = {0, 170'000}};
        timer_settime(timer_, 0, &often, nullptr);
    }
    ~Interruptions() { timer_delete(timer_); }

private:
    timer_t timer_{};
};

} // namespace nbx::test
