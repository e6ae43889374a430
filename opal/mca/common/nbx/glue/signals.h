/* SPDX-License-Identifier: BSD-3-Clause */
/* When libucs is loaded, it takes over five signals and the thread's signal stack, which the runtimes of
 * Java, Julia and Go need for themselves. If nbx caused the load, common/nbx restores them at once. */
#pragma once

/* Must run before the constructor of libucs. So each component calls it from a constructor of its own, and is
 * linked with -z initfirst. */
void nbx_note_signal_handlers(void);
