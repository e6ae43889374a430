/* SPDX-License-Identifier: BSD-3-Clause */
/* Accelerators, as Open MPI 5 knows them. None of this may be called on the helper thread. */
#ifndef NBX_COMMON_DEVICE_H
#define NBX_COMMON_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether this is an Open MPI 4.1 that tells programs that it takes CUDA pointers. */
bool nbx_is_legacy_cuda_build(void);
/* Whether this host also has the driver, without which there are no such pointers. nbx then declines. */
bool nbx_has_legacy_cuda(void);

bool nbx_has_accelerator(void);
bool nbx_is_device_memory(const void *address);
/* Either side, or neither, may be on a device. Returns whether it worked. */
bool nbx_device_copy(void *to, const void *from, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
