# Serves both the stand-alone build and an Open MPI source tree.
include $(srcdir)/Makefile.sources

# Only an Open MPI tree sets osc_nbx_tools; see configure.m4.
SUBDIRS = . $(osc_nbx_tools)
DIST_SUBDIRS = $(SUBDIRS)

AM_CPPFLAGS = -I$(top_srcdir) -DNBX_VERSION='"$(NBX_VERSION)"' -DOMPI_SKIP_MPICXX $(osc_nbx_CPPFLAGS)
AM_CFLAGS = $(NBX_CFLAGS) -fvisibility=hidden
AM_CXXFLAGS = $(NBX_CXXFLAGS) -fvisibility=hidden -fvisibility-inlines-hidden

# The core is an archive of its own so that the unit tests can link it without the glue.
noinst_LTLIBRARIES = libosc_nbx_core.la
libosc_nbx_core_la_SOURCES = $(osc_nbx_core_sources)

nbx_component_LTLIBRARIES = mca_osc_nbx.la
mca_osc_nbx_la_SOURCES = $(osc_nbx_glue_sources)
# Never compiled: naming a C++ source makes Automake link with the C++ compiler.
nodist_EXTRA_mca_osc_nbx_la_SOURCES = link_as_cxx.cpp
mca_osc_nbx_la_LIBADD = libosc_nbx_core.la $(top_builddir)/opal/mca/common/nbx/libmca_common_nbx.la \
    $(osc_nbx_LIBS) -lpthread -ldl
# UCX keeps our callbacks, so the code must stay mapped. common/nbx's glue/signals.h explains initfirst.
mca_osc_nbx_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,initfirst $(osc_nbx_LDFLAGS)
