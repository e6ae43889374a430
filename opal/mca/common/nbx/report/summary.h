/* SPDX-License-Identifier: BSD-3-Clause */
/* The line that tells who served a job, and how. This process notes the facts as it meets them. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
#include <string>

namespace nbx {

inline constexpr const char *away_from_shared_memory = "away from shared memory [no-shared-memory]";

// Each text appears once, however often it is noted.
void note_transport(std::string transport);
void note_fall_back(std::string fall_back);

} // namespace nbx

extern "C" {
#endif

/* `components` says who served. nbx's transports are left out unless it is among them. */
void nbx_print_summary(const char *components, bool has_served);

#ifdef __cplusplus
}
#endif
