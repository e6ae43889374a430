dnl Decides where the components are installed, and whether plain mpirun will see them there.

dnl NBX_CHOOSE_DIRECTORIES: sets nbx_componentdir and NBX_HIDING_FILE, and without --prefix the directories.
AC_DEFUN([NBX_CHOOSE_DIRECTORIES], [
    nbx_componentdir='${libdir}/openmpi'
    AS_IF([test "$prefix" = NONE], [
        prefix=$ompi_prefix
        nbx_componentdir=$ompi_componentdir
        AS_IF([test "$libdir" = '${exec_prefix}/lib'], [libdir=$ompi_libdir])])
    AC_SUBST([nbx_componentdir])
    AC_SUBST([NBX_OMPI_COMPONENTDIR], [$ompi_componentdir])
    AS_CASE([$OMPI_VERSION], [4.*], [], [_NBX_FIND_HIDING_FILE])
    AC_SUBST([NBX_HIDING_FILE])
])

dnl Open MPI 5's mpirun hands PMIx's mca_base_component_path to the ranks as if it were its own.
AC_DEFUN([_NBX_FIND_HIDING_FILE], [
    for nbx_file in "$pmix_prefix"/share/pmix-mca-params.conf "$pmix_prefix"/etc/pmix-mca-params.conf; do
        AS_IF([grep '^ *mca_base_component_path *=' "$nbx_file" >/dev/null 2>&1], [NBX_HIDING_FILE=$nbx_file])
    done
])
