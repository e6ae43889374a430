/* Stands in for a header that ompi/op/op.h includes and Open MPI does not install. */
#pragma once

#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))
