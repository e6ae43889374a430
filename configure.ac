dnl Builds nbx against an installed Open MPI. Inside an Open MPI source tree, each component's
dnl configure.m4 sets the same variables for the same Makefile.am.
m4_include([opal/mca/common/nbx/configure.m4])

AC_PREREQ([2.69])
AC_INIT([nbx], NBX_RELEASE)
AC_CONFIG_SRCDIR([ompi/mca/osc/nbx/Makefile.am])
AC_CONFIG_AUX_DIR([config/autotools])
AC_CONFIG_MACRO_DIRS([config/autotools config])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects nostdinc no-define tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])

NBX_CHECK_CXX20([], [AC_MSG_ERROR([$CXX does not compile C++20: install g++ 11 or newer, or set CXX])])
NBX_FIND_OMPI
NBX_FIND_UCX
NBX_FIND_HWLOC
NBX_FIND_PMIX
NBX_FIND_OMPI_INTERNALS
NBX_FIND_TEST_TOOLS
NBX_CHOOSE_DIRECTORIES

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [CFLAGS="$CFLAGS -Werror" CXXFLAGS="$CXXFLAGS -Werror"])
AC_SUBST([NBX_WARNINGS], ["-Wall -Wextra"])
AC_ARG_ENABLE([debug], [AS_HELP_STRING([--enable-debug], [compile nbx's assertions and protocol traces])])

dnl Only C sees Open MPI's internal headers, so the compiler keeps them inside the glue.
NBX_SUBSTITUTE([test "$enable_debug" = yes], [$NBX_WARNINGS $OMPI_INTERNAL_CPPFLAGS], [$NBX_WARNINGS])
dnl common/nbx gets no mpi.h: in Open MPI's tree it is built before that header is complete.
AC_SUBST([common_nbx_CPPFLAGS], ["$UCX_CPPFLAGS $HWLOC_CPPFLAGS"])
AC_SUBST([common_nbx_LDFLAGS], ["-Wl,-z,defs"])
AC_SUBST([common_nbx_LIBS], ["$UCX_LIBS $OPAL_LIBS $PMIX_LIBS"])
AC_SUBST([osc_nbx_CPPFLAGS], ["$MPI_CPPFLAGS $common_nbx_CPPFLAGS"])
AC_SUBST([osc_nbx_LDFLAGS], ["-Wl,-z,defs"])
AC_SUBST([osc_nbx_LIBS], ["$OMPI_COMPONENT_LIBS $common_nbx_LIBS"])
AC_SUBST([pml_nbx_CPPFLAGS], [$osc_nbx_CPPFLAGS])
AC_SUBST([pml_nbx_LDFLAGS], [$osc_nbx_LDFLAGS])
AC_SUBST([pml_nbx_LIBS], [$osc_nbx_LIBS])
AC_SUBST([mpool_nbx_CPPFLAGS], [$common_nbx_CPPFLAGS])
AC_SUBST([mpool_nbx_LDFLAGS], [$common_nbx_LDFLAGS])
AC_SUBST([mpool_nbx_LIBS], [$common_nbx_LIBS])
AC_SUBST([nbx_doctor_LIBS], ["$MPI_LIBS $HWLOC_LIBS $common_nbx_LIBS"])
AC_SUBST([nbx_bench_LIBS], [$MPI_LIBS])

dnl The sources use none of Autoconf's definitions, and Open MPI's headers have their own PACKAGE_*.
: >confdefs.h

AC_CONFIG_FILES([
    Makefile
    contrib/Makefile
    ompi/mca/osc/nbx/Makefile
    ompi/mca/pml/nbx/Makefile
    ompi/tools/nbx-bench/Makefile
    ompi/tools/nbx-doctor/Makefile
    opal/mca/common/nbx/Makefile
    opal/mca/mpool/nbx/Makefile
    test/Makefile
    test/bench/Makefile
    test/check/Makefile
    test/mpi/Makefile
    test/startup/Makefile
    test/unit/Makefile
])
AC_OUTPUT

AC_MSG_NOTICE([nbx $PACKAGE_VERSION is configured for Open MPI $OMPI_VERSION in $ompi_libdir])
