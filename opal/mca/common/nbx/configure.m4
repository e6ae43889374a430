dnl common/nbx in an Open MPI source tree, and the checks that the stand-alone build shares with it.

m4_define([NBX_RELEASE], [0.2.0])

dnl NBX_CHECK_CXX20(IF-USABLE, IF-NOT)
AC_DEFUN([NBX_CHECK_CXX20], [
    AC_CACHE_CHECK([whether $CXX compiles C++20], [nbx_cv_cxx20], [
        AC_LANG_PUSH([C++])
        nbx_saved_CXXFLAGS=$CXXFLAGS
        CXXFLAGS="-std=c++20 $CXXFLAGS"
        AC_COMPILE_IFELSE(
            [AC_LANG_PROGRAM([[#include <atomic>
                               #include <bit>
                               #include <span>]],
                             [[int n = std::bit_cast<int>(0U);
                               return std::atomic_ref<int>{std::span<int>{&n, 1}.front()}.load();]])],
            [nbx_cv_cxx20=yes], [nbx_cv_cxx20=no])
        CXXFLAGS=$nbx_saved_CXXFLAGS
        AC_LANG_POP([C++])])
    AS_IF([test "$nbx_cv_cxx20" = yes], [$1], [$2])
])

dnl NBX_CHECK_UCX_VERSION(CPPFLAGS, IF-NEW-ENOUGH, IF-NOT)
AC_DEFUN([NBX_CHECK_UCX_VERSION], [
    AC_MSG_CHECKING([for UCX 1.13 or newer])
    nbx_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$1 $CPPFLAGS"
    AC_COMPILE_IFELSE(
        [AC_LANG_PROGRAM([[#include <ucp/api/ucp.h>
                           #if UCP_API_VERSION < UCP_VERSION(1, 13)
                           #error too old
                           #endif]])],
        [nbx_ucx_is_new_enough=yes], [nbx_ucx_is_new_enough=no])
    CPPFLAGS=$nbx_saved_CPPFLAGS
    AC_MSG_RESULT([$nbx_ucx_is_new_enough])
    AS_IF([test "$nbx_ucx_is_new_enough" = yes], [$2], [$3])
])

dnl NBX_SUBSTITUTE(TEST-FOR-DEBUG, EXTRA-CFLAGS, EXTRA-CXXFLAGS): what every nbx Makefile.am expects in either build.
dnl NDEBUG changes none of Open MPI's structures. They depend on OPAL_ENABLE_DEBUG, which opal_config.h sets.
AC_DEFUN([NBX_SUBSTITUTE], [
    AS_IF([$1], [nbx_ndebug=-UNDEBUG], [nbx_ndebug=-DNDEBUG])
    AC_SUBST([NBX_VERSION], [NBX_RELEASE])
    AC_SUBST([NBX_CFLAGS], ["-std=gnu11 -pthread $nbx_ndebug $2"])
    AC_SUBST([NBX_CXXFLAGS], ["-std=c++20 -pthread $nbx_ndebug $3"])
])

dnl NBX_COMPILE_AS_DSO(VARIABLE): built into libmpi, nbx would make every MPI program load libstdc++.
dnl Since 5.0, Open MPI reads the answer as the name of a variable, hence the second assignment.
AC_DEFUN([NBX_COMPILE_AS_DSO], [
    $1=dso
    dso=dso
])

AC_DEFUN([MCA_opal_common_nbx_COMPILE_MODE], [NBX_COMPILE_AS_DSO([$4])])

AC_DEFUN([_NBX_OBSTACLE], [nbx_obstacle="${nbx_obstacle:+$nbx_obstacle; }$1"])

dnl _NBX_FIND_OBSTACLES: lists them all in nbx_obstacle, since Open MPI's configure takes minutes to run again.
dnl None may have a comma, at which Open MPI 4.1's summary would split the line.
AC_DEFUN([_NBX_FIND_OBSTACLES], [
    nbx_obstacle=
    AS_CASE([$OPAL_MAJOR_VERSION.$OPAL_MINOR_VERSION], [4.1|5.0|6.0], [],
            [_NBX_OBSTACLE([Open MPI $OPAL_MAJOR_VERSION.$OPAL_MINOR_VERSION is not supported: nbx needs 4.1 or 5.0 or 6.0])])
    OMPI_CHECK_UCX([common_nbx],
        [NBX_CHECK_UCX_VERSION([$common_nbx_CPPFLAGS], [], [_NBX_OBSTACLE([UCX is older than 1.13])])],
        [_NBX_OBSTACLE([UCX was not found])])
    NBX_CHECK_CXX20([], [_NBX_OBSTACLE([there is no C++20 compiler])])
    AS_IF([test "$enable_dlopen" = no || test "$enable_shared" = no],
          [_NBX_OBSTACLE([this Open MPI will not load plug-ins])])
])

dnl MCA_opal_common_nbx_CONFIG(IF-BUILDABLE, IF-NOT): leaves the reasons for a refusal in nbx_obstacle.
AC_DEFUN([MCA_opal_common_nbx_CONFIG], [
    AC_CONFIG_FILES([opal/mca/common/nbx/Makefile])

    _NBX_FIND_OBSTACLES
    AS_IF([test -z "$nbx_obstacle"],
          [nbx_have_common=$should_build
           $1],
          [AC_MSG_WARN([nbx is left out: $nbx_obstacle])
           dnl The warning scrolls away, but people read the summary.
           OPAL_SUMMARY_ADD([Miscellaneous], [nbx is left out], [], [$nbx_obstacle])
           $2])

    dnl Since 5.0, Open MPI chooses no optimisation for C++.
    NBX_SUBSTITUTE([test "$WANT_DEBUG" = 1], [-O2 -g], [-O2 -g])
    nbx_opal=m4_ifdef([OPAL_SET_LIB_NAME], ['$(OPAL_LIB_NAME)'], ['$(OPAL_LIB_PREFIX)open-pal'])
    common_nbx_LIBS="$common_nbx_LIBS \$(top_builddir)/opal/lib$nbx_opal.la"
    dnl Since 6.0, components link to the back end that libmpi and libmpi_abi share.
    AS_CASE([$OPAL_MAJOR_VERSION],
            [4|5], [nbx_ompi_library='$(top_builddir)/ompi/lib$(OMPI_LIBMPI_NAME).la'],
            [nbx_ompi_library='$(top_builddir)/ompi/libopen_mpi.la'])
    AC_SUBST([nbx_componentdir], ['$(pkglibdir)'])
    AC_SUBST([common_nbx_CPPFLAGS])
    AC_SUBST([common_nbx_LDFLAGS])
    AC_SUBST([common_nbx_LIBS])
])
