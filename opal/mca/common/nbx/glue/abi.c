/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal_config.h"

#include "opal/mca/base/mca_base_var.h"

#include "opal/mca/common/nbx/glue/abi.h"

#include <stdio.h>
#include <string.h>

static void describe_mismatch(char *words, size_t capacity, const char *library_version,
                              const nbx_structure_t *structures, size_t count)
{
    char running[65];
    snprintf(running, sizeof running, "%.*s", (int)strcspn(library_version, ","), library_version);
    char series[32];
    snprintf(series, sizeof series, "v%d.%d.", OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION);

    const int said = snprintf(words, capacity, "it was built for Open MPI %s%d, and this is %s", series,
                              OPAL_RELEASE_VERSION, running);
    if (strstr(running, series) == NULL) {
        return;
    }
    for (const nbx_structure_t *one = structures; one != structures + count; ++one) {
        if (one->loaded->cls_sizeof != one->size_when_built) {
            snprintf(words + said, capacity - (size_t)said, ", whose %s has %zu bytes instead of %zu",
                     one->loaded->cls_name, one->loaded->cls_sizeof, one->size_when_built);
            return;
        }
    }
    words[0] = '\0';
}

void nbx_check_abi(nbx_abi_t *abi, const mca_base_component_t *component, const char *library_version,
                   const nbx_structure_t *structures, size_t count)
{
    describe_mismatch(abi->words, sizeof abi->words, library_version, structures, count);
    abi->published = abi->words;
    mca_base_component_var_register(
        component, "abi_mismatch",
        "How this Open MPI differs from the one that nbx was built for; empty if it fits",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, OPAL_INFO_LVL_9,
        MCA_BASE_VAR_SCOPE_CONSTANT, &abi->published);
}
