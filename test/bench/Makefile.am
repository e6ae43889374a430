# Tests of nbx-bench: its judgement without MPI, and then whole runs on pretend jobs, and on real ones
# that faults.c has spoiled.
AM_CPPFLAGS = -I$(top_srcdir) $(MPI_CPPFLAGS)
AM_CFLAGS = -std=gnu11 $(NBX_WARNINGS)
AM_CXXFLAGS = $(NBX_CXXFLAGS) $(GTEST_CFLAGS)

check_PROGRAMS = judgement_test
judgement_test_SOURCES = judgement_test.cpp doctor_test.cpp
judgement_test_LDADD = $(top_builddir)/ompi/tools/nbx-bench/libbench.a $(MPI_LIBS) -lgtest_main $(GTEST_LIBS)

check_LTLIBRARIES = faults.la
# Without -rpath, libtool would make an archive.
faults_la_LDFLAGS = -module -avoid-version -rpath /nowhere
faults_la_LIBADD = $(MPI_LIBS)

check-local: $(check_PROGRAMS) $(check_LTLIBRARIES)
	@$(srcdir)/../unit/run ./judgement_test$(EXEEXT)
	@MPIRUN='$(MPIRUN)' OMPI_VERSION='$(OMPI_VERSION)' $(srcdir)/../startup/run $(srcdir)/cases '$(ONLY)'

EXTRA_DIST = cases commands.sh pretend-launcher
CLEANFILES = judgement_test.log
