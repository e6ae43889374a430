/* An accelerator whose memory faults on any load or store, at the same addresses in every process. */
#ifndef NBX_TEST_STAND_IN_H
#define NBX_TEST_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { STAND_IN_BYTES = 64 << 20 };

/* Returns its memory, or NULL where Open MPI has no accelerators. */
void *stand_in_start(void);
/* Whether Open MPI names it as its accelerator. Components that started without one must end without one. */
void stand_in_select(bool selected);
/* Where the bytes at an address really are. Any other address stays as it is. */
void *stand_in_resolve(const void *address);
/* While set, its copies fail. */
extern bool stand_in_is_broken;

#ifdef __cplusplus
}
#endif

#endif
