/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether a build fits the Open MPI that has loaded it. Open MPI's loader does not check. */
#ifndef NBX_COMMON_ABI_H
#define NBX_COMMON_ABI_H

#include "opal/class/opal_object.h"
#include "opal/mca/mca.h"

/* A patch release may or may not move a field, so its number says nothing. But each class in the library
 * records its size. */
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

/* Also offers the outcome as the parameter abi_mismatch. `structures` are those that the component's glue
 * reads. */
void nbx_check_abi(nbx_abi_t *abi, const mca_base_component_t *component, const nbx_structure_t *structures,
                   size_t count);

static inline bool nbx_abi_fits(const nbx_abi_t *abi)
{
    return abi->words[0] == '\0';
}

#endif
