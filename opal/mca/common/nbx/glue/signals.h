/* SPDX-License-Identifier: BSD-3-Clause */
/* As it is loaded, UCX's libucs takes over five signals and the thread's signal stack. The run-times of Java,
 * Julia and Go need theirs. Where libucs comes in with nbx, common/nbx undoes that right afterwards. */
#ifndef NBX_COMMON_SIGNALS_H
#define NBX_COMMON_SIGNALS_H

/* Must run before the constructor of libucs. So each component calls it from a constructor of its own, and is
 * linked with -z initfirst. */
void nbx_note_signal_handlers(void);

#endif
