# Tests of the race checker and the profile. `make check ONLY=regex` runs some of them. `make check-slow` runs
# the programs that `make check` has built in ../mpi under the checker.

AUTOMAKE_OPTIONS = -Wno-gnu

AM_CPPFLAGS = -I$(top_srcdir) -I$(top_srcdir)/test/mpi $(osc_nbx_CPPFLAGS) $(MPI_CPPFLAGS)
AM_CFLAGS = -std=gnu11 $(NBX_WARNINGS)
AM_CXXFLAGS = $(NBX_CXXFLAGS) $(GTEST_CFLAGS)
AM_LDFLAGS = -no-install
LDADD = $(MPI_LIBS)
# The C programs' reports must have lines. In dropped.cpp, each instance of a template must be a place of its own.
CFLAGS = @CFLAGS@ -O0 -g
CXXFLAGS = @CXXFLAGS@ -O0 -g0

check_PROGRAMS = has_watchpoints races slow dropped unit_tests

races_SOURCES = cases/cases.h cases/main.c cases/buffers.c cases/conflicts.c cases/correct.c cases/hand_overs.c
races_LDADD = $(LDADD) -lpthread

dropped_SOURCES = dropped.cpp
dropped_LDADD = ../mpi/random/layouts.$(OBJEXT) ../mpi/libharness.a $(GTEST_LIBS) $(LDADD)

unit_tests_SOURCES = detector_test.cpp profile_test.cpp
unit_tests_LDADD = $(top_builddir)/ompi/mca/osc/nbx/libosc_nbx_core.la \
    $(top_builddir)/opal/mca/common/nbx/libmca_common_nbx.la $(osc_nbx_LIBS) -lgtest_main $(GTEST_LIBS)

# Without OpenCoarrays there is no program, and the runner says so.
coarrays: race.f90
	$(AM_V_GEN)test -z '$(CAF)' || '$(CAF)' -g $(srcdir)/race.f90 -o $@

run_tier = MPIRUN='$(MPIRUN)' NBX_ENV='$(abs_top_builddir)/contrib/nbx-env' $(srcdir)/run

check-local: $(check_PROGRAMS) coarrays
	@$(run_tier) quick '$(ONLY)'

.PHONY: check-slow
check-slow: races$(EXEEXT)
	@$(run_tier) slow '$(ONLY)'

EXTRA_DIST = race.f90 race.py run
CLEANFILES = coarrays
