/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal_config.h"

#include "opal/mca/base/mca_base_var.h"
#include "opal/runtime/opal.h"

#include "opal/mca/common/nbx/glue/abi.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A packager may replace Open MPI's version number with any text. Then only the sizes can show a mismatch. */
static bool is_of_another_series(const char *version)
{
    char series[32];
    const int length = snprintf(series, sizeof series, "%d.%d.", OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION);
    return isdigit(version[0]) && version[1] == '.' && strncmp(version, series, (size_t)length) != 0;
}

static void describe_mismatch(char *words, size_t capacity, const nbx_structure_t *structures, size_t count)
{
    const int said =
        snprintf(words, capacity, "it was built for Open MPI v%d.%d.%d, and this is Open MPI v%.64s",
                 OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION, OPAL_RELEASE_VERSION, opal_version_string);
    if (is_of_another_series(opal_version_string)) {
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

void nbx_check_abi(nbx_abi_t *abi, const mca_base_component_t *component, const nbx_structure_t *structures,
                   size_t count)
{
    describe_mismatch(abi->words, sizeof abi->words, structures, count);
    abi->published = abi->words;
    mca_base_component_var_register(
        component, "abi_mismatch",
        "How this Open MPI differs from the one that nbx was built for; empty if it fits",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, OPAL_INFO_LVL_9,
        MCA_BASE_VAR_SCOPE_CONSTANT, &abi->published);
}
