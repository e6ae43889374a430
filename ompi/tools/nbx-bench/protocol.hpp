// SPDX-License-Identifier: BSD-3-Clause
// What the driver and its jobs say to each other, in lines on the launcher's standard input and output.
//
//   request                                  answer, if all went well
//   (none: a job greets when it has started) ok RANKS HOSTS HAS_NEAR_PARTNER HAS_ROOM_FOR_THREADS HOST_NAMES
//   time GROUP KERNEL BYTES near|far         ok NANOSECONDS
//   check NAME SEED SECONDS                  ok WHAT_WAS_DONE
//   read PARAMETER                           ok SIZE
//   verify PARAMETER                         ok, if every rank has the value that its arguments gave
//
// Other answers are "wrong WHAT" and "unsupported WHY". At the end of its input, or on "quit", a job ends.
#pragma once

#include <string_view>

namespace nbx::bench {

// The first argument of a rank. The others are MCA parameters, as NAME=VALUE.
inline constexpr std::string_view rank_option = "--as-rank";
// Before those, this asks for MPI_THREAD_MULTIPLE.
inline constexpr std::string_view threads_option = "--threads";

// Precedes each answer, since launchers and libraries write to the same output.
inline constexpr std::string_view answer_mark = "nbx-bench answers: ";
// Each rank prints this before MPI_Init. Until then, the job may be waiting in a batch system's queue.
inline constexpr std::string_view start_mark = "nbx-bench starts";

} // namespace nbx::bench
