# Serves both the stand-alone build and an Open MPI source tree.
AM_CPPFLAGS = -I$(top_srcdir) -I$(srcdir)/model -DNBX_VERSION='"$(NBX_VERSION)"' -DOMPI_SKIP_MPICXX \
    $(osc_nbx_CPPFLAGS)
AM_CXXFLAGS = $(NBX_CXXFLAGS)

bin_PROGRAMS = nbx-bench
nbx_bench_SOURCES = main.cpp
nbx_bench_LDADD = libbench.a libmodel.a $(nbx_bench_LIBS)

# An archive, so that the unit tests can link it.
noinst_LIBRARIES = libbench.a libmodel.a
libbench_a_SOURCES = protocol.hpp \
    driver/doctor.cpp driver/doctor.hpp \
    driver/job.cpp driver/job.hpp \
    driver/options.cpp driver/options.hpp \
    driver/process.cpp driver/process.hpp \
    driver/process_group.cpp driver/process_group.hpp \
    driver/report.cpp driver/report.hpp \
    driver/results.cpp driver/results.hpp \
    driver/rows.cpp driver/rows.hpp \
    driver/session.cpp driver/session.hpp \
    driver/tuning.cpp driver/tuning.hpp \
    driver/turns.cpp driver/turns.hpp \
    rank/answer.hpp \
    rank/checks.cpp rank/checks.hpp \
    rank/kernel.hpp \
    rank/messages.cpp \
    rank/one_sided.cpp \
    rank/parameters.cpp rank/parameters.hpp \
    rank/random_programs.cpp \
    rank/sampler.cpp rank/sampler.hpp \
    rank/server.cpp rank/server.hpp \
    rank/team.cpp rank/team.hpp \
    rank/window.cpp rank/window.hpp

# The test suite's random programs and their model. In a checkout, model/harness and model/random are links
# into test/mpi. Flags of their own give the objects names of their own.
libmodel_a_CXXFLAGS = $(AM_CXXFLAGS) -Wno-deprecated-declarations
libmodel_a_SOURCES = model/gtest/gtest.h \
    model/harness/bytes.cpp model/harness/bytes.hpp \
    model/harness/datatypes.cpp model/harness/datatypes.hpp \
    model/harness/epoch.cpp model/harness/epoch.hpp \
    model/harness/handles.cpp model/harness/handles.hpp \
    model/harness/model.cpp model/harness/model.hpp \
    model/harness/mpi_memory.hpp \
    model/harness/transfer.cpp model/harness/transfer.hpp \
    model/harness/window.cpp model/harness/window.hpp \
    model/random/actor.cpp model/random/actor.hpp \
    model/random/dice.hpp \
    model/random/layouts.cpp model/random/layouts.hpp

dist_man1_MANS = nbx-bench.1
