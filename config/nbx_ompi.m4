dnl Finds the Open MPI to build against, by asking its own mpicc and ompi_info.

dnl NBX_FIND_OMPI: sets OMPI_VERSION, MPICC, MPIRUN, OMPI_INFO, MPI_CPPFLAGS, MPI_LIBS, OPAL_LIBS and
dnl OMPI_COMPONENT_LIBS, and ompi_prefix, ompi_libdir and ompi_componentdir.
AC_DEFUN([NBX_FIND_OMPI], [
    AC_ARG_WITH([ompi],
        [AS_HELP_STRING([--with-ompi=DIR], [the Open MPI installed in DIR (default: the one on PATH)])])
    AS_CASE([$with_ompi], [''|yes], [ompi_search=$PATH], [ompi_search=$with_ompi/bin])
    AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$ompi_search])
    AS_IF([test -z "$OMPI_INFO"],
          [AC_MSG_ERROR([no Open MPI in $ompi_search: install openmpi-bin and libopenmpi-dev, or use --with-ompi=DIR])])

    dnl Debian lets another MPI own the plain names.
    ompi_bindir=`AS_DIRNAME(["$OMPI_INFO"])`
    AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [$ompi_bindir])
    AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [], [$ompi_bindir])
    AS_IF([test -z "$MPICC" || test -z "$MPIRUN" || ! "$MPICC" --showme:incdirs >/dev/null 2>&1],
          [AC_MSG_ERROR([$ompi_bindir lacks a working mpicc or mpirun: install openmpi-bin and libopenmpi-dev])])

    _NBX_CHECK_OMPI_VERSION
    ompi_prefix=_NBX_OMPI_PATH([prefix])
    ompi_libdir=_NBX_OMPI_PATH([libdir])
    ompi_includedir=_NBX_OMPI_PATH([incdir])
    ompi_componentdir=_NBX_OMPI_PATH([pkglibdir])
    AS_IF([test ! -f "$ompi_includedir/mpi.h"],
          [AC_MSG_ERROR([$ompi_includedir/mpi.h is missing: install libopenmpi-dev])])

    NBX_SYSTEM_INCLUDES([MPI_CPPFLAGS], [-I$ompi_includedir -DOMPI_SKIP_MPICXX])
    AC_SUBST([MPI_LIBS], [`"$MPICC" --showme:link`])
    dnl Since 6.0, components link to the back end that libmpi and libmpi_abi share.
    AS_CASE([$OMPI_VERSION], [4.*|5.*], [OMPI_COMPONENT_LIBS=$MPI_LIBS],
            [OMPI_COMPONENT_LIBS="-L$ompi_libdir -Wl,-rpath,$ompi_libdir -lopen_mpi"])
    OPAL_LIBS="-L$ompi_libdir -lopen-pal"
])

dnl _NBX_OMPI_PATH(NAME): one of the installation's directories, as a shell substitution.
AC_DEFUN([_NBX_OMPI_PATH], [`"$OMPI_INFO" --path $1 --parsable | sed -n 's/^path:$1://p'`])

AC_DEFUN([_NBX_CHECK_OMPI_VERSION], [
    AC_MSG_CHECKING([the version of Open MPI])
    AC_SUBST([OMPI_VERSION], [`"$OMPI_INFO" --version | sed -n 's/^Open MPI v//p'`])
    AC_MSG_RESULT([$OMPI_VERSION])
    AS_CASE([$OMPI_VERSION], [4.1.*|5.0.*|6.0.*], [],
            [AC_MSG_ERROR([Open MPI $OMPI_VERSION is not supported: nbx needs 4.1, 5.0 or 6.0])])
])
