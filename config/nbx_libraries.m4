dnl Finds UCX, hwloc, PMIx and the tools that only the tests need.

dnl NBX_SYSTEM_INCLUDES(VARIABLE, FLAGS): substitutes FLAGS with -isystem for -I, so that our warnings
dnl stay out of other projects' headers. /usr/include is dropped: naming it breaks libstdc++'s include_next.
AC_DEFUN([NBX_SYSTEM_INCLUDES], [
    $1=
    for nbx_flag in $2; do
        AS_CASE([$nbx_flag],
                [-I/usr/include], [],
                [-I*], [$1="$$1 -isystem ${nbx_flag@%:@-I}"],
                [$1="$$1 $nbx_flag"])
    done
    AC_SUBST([$1])
])

dnl _NBX_PREFER_OMPI_PACKAGES: an Open MPI that brings its own UCX, hwloc or PMIx must be matched with those.
AC_DEFUN([_NBX_PREFER_OMPI_PACKAGES], [
    export PKG_CONFIG_PATH="${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$ompi_libdir/pkgconfig"
])

dnl NBX_FIND_UCX: sets UCX_CPPFLAGS and UCX_LIBS.
AC_DEFUN([NBX_FIND_UCX], [
    AC_REQUIRE([_NBX_PREFER_OMPI_PACKAGES])
    AC_ARG_WITH([ucx],
        [AS_HELP_STRING([--with-ucx=DIR], [the UCX installed in DIR (default: the one pkg-config finds)])])
    AS_CASE([$with_ucx],
        [''|yes], [ucx_module=ucx],
        [ucx_module=`ls "$with_ucx"/lib*/pkgconfig/ucx.pc "$with_ucx"/lib/*/pkgconfig/ucx.pc 2>/dev/null | sed 1q`])
    AS_IF([test -z "$ucx_module" || ! $PKG_CONFIG --exists "$ucx_module"],
          [AC_MSG_ERROR([UCX was not found${with_ucx:+ in $with_ucx}: install libucx-dev, or use --with-ucx=DIR])])

    ucx_libdir=`$PKG_CONFIG --variable=libdir "$ucx_module"`
    NBX_SYSTEM_INCLUDES([UCX_CPPFLAGS], [-I`$PKG_CONFIG --variable=includedir "$ucx_module"`])
    dnl pkg-config leaves out a system directory, whose other libraries would hide the chosen Open MPI's.
    AS_CASE([`$PKG_CONFIG --libs-only-L "$ucx_module"`],
            [*-L*], [ucx_ldflags="-L$ucx_libdir -Wl,-rpath,$ucx_libdir"])
    AC_SUBST([UCX_LIBS], ["$ucx_ldflags -lucp -luct -lucs -lucm"])
    NBX_CHECK_UCX_VERSION([$UCX_CPPFLAGS], [],
        [AC_MSG_ERROR([the UCX in $ucx_libdir is older than 1.13: name a newer one with --with-ucx=DIR])])
])

dnl NBX_FIND_HWLOC: sets HWLOC_CPPFLAGS and HWLOC_LIBS.
AC_DEFUN([NBX_FIND_HWLOC], [
    AC_REQUIRE([_NBX_PREFER_OMPI_PACKAGES])
    PKG_CHECK_MODULES([HWLOC], [hwloc >= 2], [],
        [AC_MSG_ERROR([hwloc 2 was not found: install libhwloc-dev, or set PKG_CONFIG_PATH])])
    NBX_SYSTEM_INCLUDES([HWLOC_CPPFLAGS], [$HWLOC_CFLAGS])
])

dnl NBX_FIND_PMIX: sets PMIX_CFLAGS, PMIX_LIBS and NBX_PMIX_COMPONENTDIR. They stay empty for
dnl Open MPI 4.1, which hides PMIx behind an interface of its own.
AC_DEFUN([NBX_FIND_PMIX], [
    AC_REQUIRE([_NBX_PREFER_OMPI_PACKAGES])
    AS_CASE([$OMPI_VERSION], [4.*], [], [
        AS_IF([test -f "$ompi_libdir/libpmix.so" && test ! -f "$ompi_libdir/pkgconfig/pmix.pc"],
              [_NBX_USE_PMIX_BESIDE_OMPI], [_NBX_USE_PMIX_OF_PKG_CONFIG])])
    AC_SUBST([NBX_PMIX_COMPONENTDIR])
])

dnl conda-forge's PMIx has no pmix.pc, so pkg-config would answer with the system's. It has no headers
dnl either, and those come with --with-ompi-source.
AC_DEFUN([_NBX_USE_PMIX_BESIDE_OMPI], [
    PMIX_CFLAGS=-I$ompi_includedir
    PMIX_LIBS="-L$ompi_libdir -lpmix"
    pmix_prefix=$ompi_prefix
    NBX_PMIX_COMPONENTDIR=$ompi_libdir/pmix
])

AC_DEFUN([_NBX_USE_PMIX_OF_PKG_CONFIG], [
    PKG_CHECK_MODULES([PMIX], [pmix], [],
        [AC_MSG_ERROR([PMIx was not found: install libpmix-dev, or set PKG_CONFIG_PATH])])
    pmix_prefix=`$PKG_CONFIG --variable=prefix pmix`
    NBX_PMIX_COMPONENTDIR=`$PKG_CONFIG --variable=libdir pmix`/pmix
])

dnl NBX_FIND_TEST_TOOLS: sets GTEST_CFLAGS, GTEST_LIBS, CAF, CAFRUN and OSHCC. nbx builds without them.
AC_DEFUN([NBX_FIND_TEST_TOOLS], [
    PKG_CHECK_MODULES([GTEST], [gtest], [nbx_have_gtest=yes],
        [AC_MSG_WARN([GoogleTest was not found, so "make check" will not work: install libgtest-dev])])
    AM_CONDITIONAL([HAVE_GTEST], [test "$nbx_have_gtest" = yes])

    dnl An OpenCoarrays from elsewhere would be linked to another MPI.
    AC_PATH_PROGS([CAF], [caf.openmpi caf], [], [$ompi_bindir])
    AC_PATH_PROGS([CAFRUN], [cafrun.openmpi cafrun], [], [$ompi_bindir])
    AC_PATH_PROG([OSHCC], [oshcc], [], [$ompi_bindir])
])
