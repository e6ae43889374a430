dnl osc/nbx in an Open MPI source tree. common/nbx is configured first, and has made the checks.

AC_DEFUN([MCA_ompi_osc_nbx_COMPILE_MODE], [NBX_COMPILE_AS_DSO([$4])])

dnl MCA_ompi_osc_nbx_CONFIG(IF-BUILDABLE, IF-NOT)
AC_DEFUN([MCA_ompi_osc_nbx_CONFIG], [
    AC_CONFIG_FILES([ompi/mca/osc/nbx/Makefile])

    AS_IF([test "$nbx_have_common" = 1],
          [$1],
          [AC_MSG_WARN([osc/nbx is left out: ${nbx_obstacle:-common/nbx is not being built}])
           $2])

    AC_SUBST([osc_nbx_CPPFLAGS], ["-DNBX_IN_TREE $common_nbx_CPPFLAGS"])
    AC_SUBST([osc_nbx_LDFLAGS], [$common_nbx_LDFLAGS])
    AC_SUBST([osc_nbx_LIBS], ["$nbx_ompi_library $common_nbx_LIBS"])

    dnl A tree lists its own tools by hand, so ours, if they were copied too, are built from our directory.
    m4_syscmd([test -f ompi/tools/nbx-doctor/Makefile.am])
    m4_if(m4_sysval, [0],
          [AC_CONFIG_FILES([ompi/tools/nbx-bench/Makefile ompi/tools/nbx-doctor/Makefile])
           AC_SUBST([nbx_bench_LIBS], ["\$(top_builddir)/ompi/lib\$(OMPI_LIBMPI_NAME).la"])
           AC_SUBST([nbx_doctor_LIBS], ["\$(top_builddir)/ompi/lib\$(OMPI_LIBMPI_NAME).la $osc_nbx_LIBS"])
           AC_SUBST([osc_nbx_tools], ["../../../tools/nbx-doctor ../../../tools/nbx-bench"])])
])
