dnl Finds Open MPI's internal headers, and checks that they describe the installed library.

dnl NBX_FIND_OMPI_INTERNALS: sets OMPI_INTERNAL_CPPFLAGS.
AC_DEFUN([NBX_FIND_OMPI_INTERNALS], [
    AC_ARG_WITH([ompi-source],
        [AS_HELP_STRING([--with-ompi-source=DIR],
            [take the internal headers from DIR, a configured tree of the same Open MPI version])])
    AS_IF([test -n "$with_ompi_source"], [_NBX_USE_SOURCE_HEADERS], [_NBX_USE_INSTALLED_HEADERS])
    NBX_SYSTEM_INCLUDES([OMPI_INTERNAL_CPPFLAGS], [$ompi_internal_includes $PMIX_CFLAGS $bundled_pmix_includes])
    nbx_fallback=`cd "$srcdir/config/fallback" && pwd`
    OMPI_INTERNAL_CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS -idirafter $nbx_fallback"

    nbx_saved_CPPFLAGS=$CPPFLAGS nbx_saved_LIBS=$LIBS
    CPPFLAGS="$MPI_CPPFLAGS $HWLOC_CPPFLAGS $OMPI_INTERNAL_CPPFLAGS $CPPFLAGS"
    LIBS="$MPI_LIBS $OPAL_LIBS $LIBS"
    _NBX_CHECK_HEADERS_COMPILE
    _NBX_CHECK_HEADERS_MATCH
    CPPFLAGS=$nbx_saved_CPPFLAGS LIBS=$nbx_saved_LIBS
])

AC_DEFUN([_NBX_USE_INSTALLED_HEADERS], [
    AS_IF([test ! -f "$ompi_includedir/openmpi/ompi/mca/osc/osc.h"],
          [AC_MSG_ERROR([this Open MPI was installed without its internal headers.
Unpack the source of Open MPI $OMPI_VERSION, run its configure, and pass --with-ompi-source=DIR.
Debian's libopenmpi-dev has the headers, as has an Open MPI configured --with-devel-headers.])])
    ompi_internal_includes="-I$ompi_includedir/openmpi"
])

dnl DIR is where Open MPI's configure ran. Its Makefile knows where the sources are.
AC_DEFUN([_NBX_USE_SOURCE_HEADERS], [
    AS_IF([test ! -f "$with_ompi_source/opal/include/opal_config.h"],
          [AC_MSG_ERROR([$with_ompi_source is not a configured Open MPI tree.
Run Open MPI's configure there, with the options that ompi_info lists as "Configure command line".])])
    ompi_build=`cd "$with_ompi_source" && pwd`
    ompi_source=`cd "$ompi_build" && cd "\`sed -n 's/^top_srcdir = //p' Makefile\`" && pwd`
    ompi_source_version=`sed -n 's/^PACKAGE_VERSION = //p' "$ompi_build/Makefile"`
    AS_IF([test "$ompi_source_version" != "$OMPI_VERSION"],
          [AC_MSG_ERROR([$with_ompi_source holds Open MPI $ompi_source_version, but $OMPI_VERSION is installed])])
    ompi_internal_includes=
    for nbx_dir in "$ompi_build" "$ompi_source"; do
        ompi_internal_includes="$ompi_internal_includes -I$nbx_dir -I$nbx_dir/opal/include -I$nbx_dir/ompi/include -I$nbx_dir/orte/include"
    done
    AS_IF([test -f "$ompi_build/3rd-party/openpmix/config.status"],
          [bundled_pmix_includes="-I$ompi_build/3rd-party/openpmix/include -I$ompi_source/3rd-party/openpmix/include"])
])

AC_DEFUN([_NBX_OMPI_INTERNAL_INCLUDES], [[
#include "ompi_config.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"
]])

AC_DEFUN([_NBX_CHECK_HEADERS_COMPILE], [
    AC_MSG_CHECKING([whether Open MPI's internal headers compile])
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([_NBX_OMPI_INTERNAL_INCLUDES])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([Open MPI's internal headers do not compile; config.log says why.
They include those of libevent, hwloc and PMIx: install libevent-dev, libhwloc-dev and libpmix-dev.
If this Open MPI's PMIx has no headers, configure the tree for --with-ompi-source with --with-pmix=internal.])])
])

dnl Options such as --enable-debug change the structures, and Open MPI's loader would not notice.
dnl Each class in the library records its size, so a mismatch can be found without starting MPI.
AC_DEFUN([_NBX_CHECK_HEADERS_MATCH], [
    AC_MSG_CHECKING([whether they match the installed library])
    AC_RUN_IFELSE(
        [AC_LANG_PROGRAM([_NBX_OMPI_INTERNAL_INCLUDES
                          [#define DIFFERS(type) (OBJ_CLASS(type)->cls_sizeof != sizeof(type))]],
            [[return DIFFERS(ompi_communicator_t) || DIFFERS(ompi_datatype_t) || DIFFERS(ompi_op_t)
                  || DIFFERS(ompi_request_t) || DIFFERS(ompi_win_t);]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([the internal headers do not match the library in $ompi_libdir; see config.log.
They must come from a tree configured with the options that ompi_info lists as "Configure command line".])],
        [AC_MSG_RESULT([unknown when cross-compiling])])
])
