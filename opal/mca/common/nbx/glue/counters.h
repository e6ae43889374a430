/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "opal/mca/mca.h"

#include <stdint.h>

typedef struct {
    const mca_base_component_t *component;
    const char *help;
    const char *(*name)(size_t index); /* NULL after the last counter */
    uint64_t (*value)(size_t index);
    int first_variable; /* set by nbx_counters_register */
} nbx_counter_table_t;

/* The table must live as long as the component. */
void nbx_counters_register(nbx_counter_table_t *table);
void nbx_counters_print(const nbx_counter_table_t *table);
