// What the stand-in card offers a test, which finds these functions with dlsym.
#pragma once

#include <sys/types.h>

#include <cstdint>

extern "C" {

// Carries out all that this process has posted, and counts round trips from zero again.
void nbx_card_start_count();

// The longest chain of operations and messages since then in which each waited for the one before.
std::uint64_t nbx_card_round_trips();

// How often an active-message handler has run in this process, or in one whose key it has unpacked.
std::uint64_t nbx_card_handler_runs(pid_t process);

// The monotonic clock jumps forward to the real time, and from there runs this many times too slowly.
void nbx_card_slow_clock(int factor);
}
