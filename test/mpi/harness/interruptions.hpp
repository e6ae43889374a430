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
    explicit Interruptions(useconds_t pause = 1)
    {
        pause_ = pause;
        (void)std::signal(SIGUSR1, sleep_and_repeat);
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGUSR1;
        timer_create(CLOCK_MONOTONIC, &event, &timer_);
        set_timer();
    }
    ~Interruptions() { timer_delete(timer_); }

private:
    static void set_timer()
    {
        const itimerspec soon{.it_interval = {}, .it_value = {0, 110'000}};
        timer_settime(timer_, 0, &soon, nullptr);
    }
    // NOLINTBEGIN(bugprone-signal-handler): both are plain system calls
    static void sleep_and_repeat(int /*signal*/)
    {
        usleep(pause_);
        set_timer();
    }
    // NOLINTEND(bugprone-signal-handler)

    static inline useconds_t pause_;
    static inline timer_t timer_;
};

} // namespace nbx::test
