/* SPDX-License-Identifier: BSD-3-Clause */
/* MCA parameters, for either component. */
#ifndef NBX_COMMON_PARAMETERS_H
#define NBX_COMMON_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { NBX_PARAMETER_BOOL, NBX_PARAMETER_INT, NBX_PARAMETER_TEXT } nbx_parameter_kind_t;

typedef struct {
    const char *name;
    nbx_parameter_kind_t kind;
    int level;
    void *storage;
    const char *help;
} nbx_parameter_t;

typedef struct {
    const void *component; /* its mca_base_component_t */
    const char *framework;
    const nbx_parameter_t *parameters;
    size_t count;
    const char *without_meaning; /* the stock component's, which an old script may set */
} nbx_parameter_table_t;

void nbx_register_as_typed(const nbx_parameter_table_t *table);

/* The parameters that shape the context and its workers, of which a process has one set. */
typedef struct {
    int workers; /* 0: as many as the thread level can use */
    bool shortcuts;
    bool helper;
    bool opal_mem_hooks;
} nbx_shared_parameters_t;

/* Combines these with the other component's, and returns the result: off wins, and so do more workers. */
nbx_shared_parameters_t nbx_share_parameters(nbx_shared_parameters_t ours);

#ifdef __cplusplus
}
#endif

#endif
