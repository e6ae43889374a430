# Serves both the stand-alone build and an Open MPI source tree.
AM_CPPFLAGS = -I$(top_srcdir) -DNBX_VERSION='"$(NBX_VERSION)"' -DNBX_HIDING_FILE='"$(NBX_HIDING_FILE)"' \
    -DNBX_COMPONENT_DIR='"$(nbx_componentdir)"' -DNBX_OMPI_COMPONENT_DIR='"$(NBX_OMPI_COMPONENTDIR)"' \
    $(osc_nbx_CPPFLAGS)
AM_CXXFLAGS = $(NBX_CXXFLAGS)

bin_PROGRAMS = nbx-doctor
nbx_doctor_SOURCES = examination.cpp examination.hpp finding.cpp finding.hpp hazards.cpp hazards.hpp \
    installation.cpp installation.hpp job.cpp job.hpp json.hpp main.cpp parameters.cpp parameters.hpp \
    report.cpp report.hpp topology.cpp topology.hpp
nbx_doctor_LDADD = $(top_builddir)/opal/mca/common/nbx/libmca_common_nbx.la $(nbx_doctor_LIBS) -ldl

dist_man1_MANS = nbx-doctor.1
