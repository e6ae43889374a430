# Black-box tests that run under mpirun. `make check` is the quick tier, and `make check-slow` the long one.

AUTOMAKE_OPTIONS = -Wno-gnu

AM_CPPFLAGS = -I$(srcdir) @MPI_CPPFLAGS@ @UCX_CPPFLAGS@
# Open MPI 6.0 deprecates calls for which 4.1 has no replacement.
AM_CXXFLAGS = $(NBX_CXXFLAGS) @GTEST_CFLAGS@ -fvisibility=default -pthread -Wno-deprecated-declarations
AM_CFLAGS = $(NBX_CFLAGS) @HWLOC_CPPFLAGS@
# Fully optimised, these sources would take longer to compile than to run.
CXXFLAGS = @CXXFLAGS@ -Og -g1
LDADD = libharness.a @GTEST_LIBS@ @MPI_LIBS@

check_LIBRARIES = libharness.a
check_PROGRAMS = suite_test threads_test lifecycle_test fast_path_test random_test device_test deadlocks_test \
    hangs_test p2p_test card_test
check_LTLIBRARIES = card.la
EXTRA_PROGRAMS = load_test

libharness_a_SOURCES = \
    harness/between_sessions.h \
    harness/bytes.cpp harness/bytes.hpp \
    harness/cell.hpp \
    harness/counters.cpp harness/counters.hpp \
    harness/datatypes.cpp harness/datatypes.hpp \
    harness/epoch.cpp harness/epoch.hpp \
    harness/fixture.hpp \
    harness/handles.cpp harness/handles.hpp \
    harness/helper_thread.hpp \
    harness/interruptions.hpp \
    harness/libucp.hpp \
    harness/main.cpp \
    harness/model.cpp harness/model.hpp \
    harness/mpi_memory.hpp \
    harness/output.cpp harness/output.hpp \
    harness/own_core.hpp \
    harness/pages.hpp \
    harness/report.cpp harness/report.hpp \
    harness/sequences.cpp harness/sequences.hpp \
    harness/stopping.hpp \
    harness/transfer.cpp harness/transfer.hpp \
    harness/window.cpp harness/window.hpp

suite_test_SOURCES = \
    suite/active_target.cpp \
    suite/atomicity.cpp \
    suite/derived_types.cpp \
    suite/dynamic.cpp \
    suite/element_types.cpp suite/element_types.hpp \
    suite/hints.cpp \
    suite/passive_target.cpp \
    suite/reductions.cpp \
    suite/refusal.cpp suite/refusal.hpp \
    suite/shared_query.cpp \
    suite/stock_programs.cpp \
    suite/transfers.cpp \
    suite/windows.cpp \
    suite/wrong_arguments.cpp \
    suite/wrong_synchronisation.cpp

threads_test_SOURCES = threads/helper.cpp threads/threads.cpp

p2p_support = \
    p2p/buffer.cpp p2p/buffer.hpp \
    p2p/calls.cpp p2p/calls.hpp \
    p2p/fixture.cpp p2p/fixture.hpp

p2p_test_SOURCES = $(p2p_support) \
    p2p/cancel.cpp \
    p2p/collectives.cpp \
    p2p/communicators.cpp \
    p2p/derived_types.cpp \
    p2p/floods.cpp \
    p2p/flow_control.cpp \
    p2p/matching.cpp \
    p2p/modes.cpp \
    p2p/one_sided.cpp \
    p2p/probes.cpp \
    p2p/random_plan.cpp p2p/random_plan.hpp \
    p2p/random_program.cpp \
    p2p/requests.cpp \
    p2p/self.cpp \
    p2p/threads.cpp \
    p2p/truncation.cpp \
    p2p/unanswered.cpp \
    random/layouts.cpp

lifecycle_test_SOURCES = $(p2p_support) \
    lifecycle/jobs.cpp lifecycle/jobs.hpp \
    lifecycle/lifecycle.cpp \
    lifecycle/messages.cpp \
    lifecycle/sharing.cpp \
    lifecycle/wire.cpp
lifecycle_test_LDFLAGS = -export-dynamic
lifecycle_test_LDADD = $(LDADD) -ldl

fast_path_test_SOURCES = \
    fast_path/alloc_mem.cpp \
    fast_path/calls.cpp \
    fast_path/deferred_unlock.cpp \
    fast_path/footprint.cpp \
    fast_path/hurried_fence.cpp \
    fast_path/routes.cpp \
    fast_path/spies.cpp fast_path/spies.hpp \
    fast_path/split_copy.cpp \
    fast_path/timed_messages.cpp \
    fast_path/stepper.cpp fast_path/stepper.hpp \
    fast_path/stopped_target.cpp
fast_path_test_LDFLAGS = -export-dynamic
fast_path_test_LDADD = $(LDADD) -ldl

device_test_SOURCES = \
    device/messages.cpp \
    device/stand_in.c device/stand_in.h \
    device/transfers.cpp \
    device/ucx_support.cpp device/ucx_support.hpp
device_test_LDFLAGS = -export-dynamic
device_test_LDADD = $(LDADD) -lopen-pal -ldl

card_la_SOURCES = \
    card/controls.hpp \
    card/memory.cpp card/memory.hpp \
    card/queue.cpp card/queue.hpp \
    card/slow_clock.cpp \
    card/ucp.cpp
# Without -rpath, libtool would make an archive.
card_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
card_la_LIBADD = -ldl

card_test_SOURCES = card/round_trips.cpp card/stopped_target.cpp
card_test_LDADD = $(LDADD) -ldl

deadlocks_test_SOURCES = stalls/deadlocks.cpp

hangs_test_SOURCES = stalls/messages.cpp

random_test_SOURCES = \
    random/actor.cpp random/actor.hpp \
    random/dice.hpp \
    random/layouts.cpp random/layouts.hpp \
    random/programs.cpp

load_test_SOURCES = \
    load/contention.cpp \
    load/huge_messages.cpp \
    load/large_counts.cpp \
    load/process_memory.cpp load/process_memory.hpp \
    load/segments.cpp \
    load/volume.cpp

# Without OpenCoarrays there is no program, and the runner says so.
coarray_test: coarray/halo.f90
	$(AM_V_GEN)test -z '@CAF@' || '@CAF@' -O1 $(srcdir)/coarray/halo.f90 -o $@

run_tier = MPIRUN='@MPIRUN@' NBX_ENV='$(abs_top_builddir)/contrib/nbx-env' $(srcdir)/run

check-local: check-programs coarray_test
	@$(run_tier) quick

.PHONY: check-programs check-slow
check-programs: $(check_PROGRAMS) $(check_LTLIBRARIES)

check-slow: check-programs $(EXTRA_PROGRAMS)
	@$(run_tier) slow

EXTRA_DIST = coarray/halo.f90 launch.sh leaks.supp leftovers run stalls/run
CLEANFILES = coarray_test $(EXTRA_PROGRAMS)
