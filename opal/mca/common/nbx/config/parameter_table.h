/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    NBX_PARAMETER_BOOL,
    NBX_PARAMETER_INT,
    NBX_PARAMETER_SIZE,
    NBX_PARAMETER_TEXT
} nbx_parameter_kind_t;

typedef struct {
    const char *name;
    nbx_parameter_kind_t kind;
    int level;
    void *storage;
    const char *help;
} nbx_parameter_t;

typedef struct nbx_parameter_table {
    const void *component; /* its mca_base_component_t */
    const char *framework;
    const nbx_parameter_t *parameters;
    size_t count;
    const char *without_meaning; /* names accepted and ignored, because the stock component has them */
} nbx_parameter_table_t;
