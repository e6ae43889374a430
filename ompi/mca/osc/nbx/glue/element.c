/* SPDX-License-Identifier: BSD-3-Clause */
/* How the bytes of each predefined datatype compute. */
#include "ompi/mca/osc/nbx/glue/module.h"

#if NBX_HAVE_SHORT_FLOAT
/* Only an extension's header declares these. */
OMPI_DECLSPEC extern struct ompi_predefined_datatype_t ompi_mpi_short_float, ompi_mpi_c_short_float_complex,
    ompi_mpi_cxx_sfltcplex;
#endif

typedef enum {
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
    QUAD,
    QUAD_COMPLEX,
    INTEGER_INT,
    REAL_INT,
    TWO_INTEGERS,
    TWO_REALS
} kind_t;

/* Sizes differ between platforms and Fortran compilers, so the size picks among a kind's elements. */
static const struct {
    kind_t kind;
    nbx_element_t element;
    size_t size;
} elements[] = {
    {SIGNED, NBX_ELEMENT_INT8, 1},
    {SIGNED, NBX_ELEMENT_INT16, 2},
    {SIGNED, NBX_ELEMENT_INT32, 4},
    {SIGNED, NBX_ELEMENT_INT64, 8},
    {SIGNED, NBX_ELEMENT_INT128, 16},
    {UNSIGNED, NBX_ELEMENT_UINT8, 1},
    {UNSIGNED, NBX_ELEMENT_UINT16, 2},
    {UNSIGNED, NBX_ELEMENT_UINT32, 4},
    {UNSIGNED, NBX_ELEMENT_UINT64, 8},
    {REAL, NBX_ELEMENT_HALF, 2},
    {REAL, NBX_ELEMENT_FLOAT, sizeof(float)},
    {REAL, NBX_ELEMENT_DOUBLE, sizeof(double)},
    {REAL, NBX_ELEMENT_LONG_DOUBLE, sizeof(long double)},
    {QUAD, NBX_ELEMENT_QUAD, 16},
    {COMPLEX, NBX_ELEMENT_HALF_COMPLEX, 4},
    {COMPLEX, NBX_ELEMENT_FLOAT_COMPLEX, 2 * sizeof(float)},
    {COMPLEX, NBX_ELEMENT_DOUBLE_COMPLEX, 2 * sizeof(double)},
    {COMPLEX, NBX_ELEMENT_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double)},
    {QUAD_COMPLEX, NBX_ELEMENT_QUAD_COMPLEX, 32},
    {INTEGER_INT, NBX_ELEMENT_INT16_INT, 2 + sizeof(int)},
    {INTEGER_INT, NBX_ELEMENT_INT32_INT, 4 + sizeof(int)},
    {INTEGER_INT, NBX_ELEMENT_INT64_INT, 8 + sizeof(int)},
    {REAL_INT, NBX_ELEMENT_FLOAT_INT, sizeof(float) + sizeof(int)},
    {REAL_INT, NBX_ELEMENT_DOUBLE_INT, sizeof(double) + sizeof(int)},
    {REAL_INT, NBX_ELEMENT_LONG_DOUBLE_INT, sizeof(long double) + sizeof(int)},
    {TWO_INTEGERS, NBX_ELEMENT_INT32_INT, 8},
    {TWO_INTEGERS, NBX_ELEMENT_TWO_INT64, 16},
    {TWO_REALS, NBX_ELEMENT_TWO_FLOAT, 2 * sizeof(float)},
    {TWO_REALS, NBX_ELEMENT_TWO_DOUBLE, 2 * sizeof(double)},
};

enum { MOST_OF_A_KIND = 16 };

/* Like Open MPI's own reductions, we take characters, bytes and logicals for integers. A type that the
 * Fortran compiler lacks has size 0, and so no element. */
static const struct {
    kind_t kind;
    struct ompi_predefined_datatype_t *types[MOST_OF_A_KIND];
} kinds[] = {
    {SIGNED,
     {&ompi_mpi_char, &ompi_mpi_signed_char, &ompi_mpi_wchar, &ompi_mpi_short, &ompi_mpi_int, &ompi_mpi_long,
      &ompi_mpi_long_long_int, &ompi_mpi_int8_t, &ompi_mpi_int16_t, &ompi_mpi_int32_t, &ompi_mpi_int64_t,
      &ompi_mpi_aint, &ompi_mpi_offset, &ompi_mpi_count}},
    {SIGNED,
     {&ompi_mpi_character, &ompi_mpi_integer, &ompi_mpi_integer1, &ompi_mpi_integer2, &ompi_mpi_integer4,
      &ompi_mpi_integer8, &ompi_mpi_integer16, &ompi_mpi_logical, &ompi_mpi_logical1, &ompi_mpi_logical2,
      &ompi_mpi_logical4, &ompi_mpi_logical8}},
    {UNSIGNED,
     {&ompi_mpi_unsigned_char, &ompi_mpi_unsigned_short, &ompi_mpi_unsigned, &ompi_mpi_unsigned_long,
      &ompi_mpi_unsigned_long_long, &ompi_mpi_uint8_t, &ompi_mpi_uint16_t, &ompi_mpi_uint32_t,
      &ompi_mpi_uint64_t, &ompi_mpi_byte, &ompi_mpi_c_bool, &ompi_mpi_cxx_bool}},
    {REAL,
     {&ompi_mpi_float, &ompi_mpi_double, &ompi_mpi_long_double, &ompi_mpi_real, &ompi_mpi_dblprec,
      &ompi_mpi_real2, &ompi_mpi_real4, &ompi_mpi_real8}},
    {COMPLEX,
     {&ompi_mpi_c_float_complex, &ompi_mpi_c_double_complex, &ompi_mpi_c_long_double_complex,
      &ompi_mpi_cxx_cplex, &ompi_mpi_cxx_dblcplex, &ompi_mpi_cxx_ldblcplex, &ompi_mpi_cplex,
      &ompi_mpi_dblcplex, &ompi_mpi_complex8, &ompi_mpi_complex16}},
    {QUAD, {&ompi_mpi_real16}},
    {QUAD_COMPLEX, {&ompi_mpi_complex32}},
    {INTEGER_INT, {&ompi_mpi_short_int, &ompi_mpi_2int, &ompi_mpi_long_int}},
    {REAL_INT, {&ompi_mpi_float_int, &ompi_mpi_double_int, &ompi_mpi_longdbl_int}},
    {TWO_INTEGERS, {&ompi_mpi_2integer}},
    {TWO_REALS, {&ompi_mpi_2real, &ompi_mpi_2dblprec}},
#if NBX_HAVE_SHORT_FLOAT
    {REAL, {&ompi_mpi_short_float}},
    {COMPLEX, {&ompi_mpi_complex4, &ompi_mpi_c_short_float_complex, &ompi_mpi_cxx_sfltcplex}},
#endif
#if NBX_HAVE_LOGICAL16
    {SIGNED, {&ompi_mpi_logical16}},
#endif
};

uint8_t nbx_predefined_elements[NBX_PREDEFINED_HANDLES];

static nbx_element_t element_for(kind_t kind, size_t size)
{
    for (size_t i = 0; i < sizeof elements / sizeof *elements; ++i) {
        if (elements[i].kind == kind && elements[i].size == size) {
            return elements[i].element;
        }
    }
    return NBX_ELEMENT_OPAQUE;
}

void nbx_elements_init(void)
{
    for (size_t row = 0; row < sizeof kinds / sizeof *kinds; ++row) {
        for (size_t i = 0; i < MOST_OF_A_KIND && kinds[row].types[i] != NULL; ++i) {
            const ompi_datatype_t *type = &kinds[row].types[i]->dt;
            if ((unsigned)type->d_f_to_c_index < NBX_PREDEFINED_HANDLES) {
                nbx_predefined_elements[type->d_f_to_c_index] =
                    element_for(kinds[row].kind, type->super.size);
            }
        }
    }
}

/* MPI_Type_create_f90_real and its kin make predefined types that are copies of C's. */
static nbx_element_t element_of_parameterised(ompi_datatype_t *type)
{
    int combiner = MPI_COMBINER_NAMED;
    if (type->args != NULL) {
        NBX_GET_COMBINER(type, &combiner);
    }
    switch (combiner) {
    case MPI_COMBINER_F90_INTEGER: return element_for(SIGNED, type->super.size);
    case MPI_COMBINER_F90_REAL: return element_for(REAL, type->super.size);
    case MPI_COMBINER_F90_COMPLEX: return element_for(COMPLEX, type->super.size);
    default: return NBX_ELEMENT_OPAQUE;
    }
}

nbx_element_t nbx_element_of(ompi_datatype_t *type)
{
    const bool is_built = ompi_datatype_is_predefined(type) || type->args != NULL;
    ompi_datatype_t *basic = is_built ? ompi_datatype_get_single_predefined_type_from_args(type) : NULL;
    if (basic == NULL) {
        return NBX_ELEMENT_OPAQUE;
    }
    const nbx_element_t element = nbx_element_of_predefined(basic);
    return element != NBX_ELEMENT_OPAQUE ? element : element_of_parameterised(basic);
}
