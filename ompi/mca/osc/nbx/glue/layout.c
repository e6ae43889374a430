/* SPDX-License-Identifier: BSD-3-Clause */
/* A datatype's layout, from the description that Open MPI optimised when the type was committed. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/datatype/opal_datatype_internal.h"

static const dt_type_desc_t *description_of(const opal_datatype_t *type)
{
    return type->opt_desc.used != 0 ? &type->opt_desc : &type->desc;
}

nbx_shape_t nbx_type_shape(const ompi_datatype_t *type)
{
    const opal_datatype_t *layout = &type->super;
    const bool is_one_block = (layout->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0;
    return (nbx_shape_t){layout->size, layout->ub - layout->lb, layout->true_lb, layout->true_ub,
                         is_one_block ? 0 : description_of(layout)->used};
}

/* Translates the entries before `end`, leaving out those without data. Returns the number of nodes. */
static size_t translate(const dt_elem_desc_t *entry,
                        const dt_elem_desc_t *end, /* NOLINT(misc-no-recursion) */
                        nbx_node_t *nodes)
{
    size_t count = 0;
    for (; entry < end; ++entry) {
        if (entry->elem.common.type == OPAL_DATATYPE_LOOP) {
            const ddt_loop_desc_t *loop = &entry->loop;
            const size_t body = translate(entry + 1, entry + loop->items, nodes + count + 1);
            if (body != 0 && loop->loops != 0) {
                nodes[count] = (nbx_node_t){.stride = loop->extent, .count = loop->loops, .body = body};
                count += 1 + body;
            }
            entry += loop->items;
        } else if ((entry->elem.common.flags & OPAL_DATATYPE_FLAG_DATA) != 0) {
            const ddt_elem_desc_t *blocks = &entry->elem;
            const size_t length = blocks->blocklen * opal_datatype_basicDatatypes[blocks->common.type]->size;
            if (length != 0 && blocks->count != 0) {
                nodes[count++] = (nbx_node_t){blocks->disp, blocks->extent, length, blocks->count, 0};
            }
        }
    }
    return count;
}

size_t nbx_type_nodes(const ompi_datatype_t *type, nbx_node_t *nodes)
{
    const dt_type_desc_t *description = description_of(&type->super);
    return translate(description->desc, description->desc + description->used, nodes);
}
