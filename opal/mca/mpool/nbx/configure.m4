dnl mpool/nbx in an Open MPI source tree. common/nbx is configured first, and has made the checks.

AC_DEFUN([MCA_opal_mpool_nbx_COMPILE_MODE], [NBX_COMPILE_AS_DSO([$4])])

dnl MCA_opal_mpool_nbx_CONFIG(IF-BUILDABLE, IF-NOT)
AC_DEFUN([MCA_opal_mpool_nbx_CONFIG], [
    AC_CONFIG_FILES([opal/mca/mpool/nbx/Makefile])

    AS_IF([test "$nbx_have_common" = 1],
          [$1],
          [AC_MSG_WARN([mpool/nbx is left out: ${nbx_obstacle:-common/nbx is not being built}])
           $2])

    AC_SUBST([mpool_nbx_CPPFLAGS], [$common_nbx_CPPFLAGS])
    AC_SUBST([mpool_nbx_LDFLAGS], [$common_nbx_LDFLAGS])
    AC_SUBST([mpool_nbx_LIBS], [$common_nbx_LIBS])
])
