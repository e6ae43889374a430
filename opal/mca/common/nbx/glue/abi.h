/* SPDX-License-Identifier: BSD-3-Clause */
/* Detects an ABI mismatch between nbx and the Open MPI that loads it. Open MPI's loader does not check. */
#pragma once

#include "opal/class/opal_object.h"
#include "opal/mca/mca.h"

/* A patch release may or may not move fields, so the version number does not show whether the ABI matches.
 * But each OPAL class records its size, which nbx compares with the size that it was compiled with. */
typedef struct {
    const opal_class_t *loaded;
    size_t size_when_built;
} nbx_structure_t;

#define NBX_STRUCTURE(type)                                                                                  \
    {                                                                                                        \
        OBJ_CLASS(type), sizeof(type)                                                                        \
    }

typedef struct {
    char words[256]; /* how the running Open MPI differs, or nothing */
    char *published;
} nbx_abi_t;

/* `structures` are those that the component reads. The result also becomes its parameter abi_mismatch. */
void nbx_check_abi(nbx_abi_t *abi, const mca_base_component_t *component, const nbx_structure_t *structures,
                   size_t count);

static inline bool nbx_abi_fits(const nbx_abi_t *abi)
{
    return abi->words[0] == '\0';
}
