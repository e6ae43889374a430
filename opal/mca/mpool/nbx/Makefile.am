# Serves both the stand-alone build and an Open MPI source tree.
include $(srcdir)/Makefile.sources

AM_CPPFLAGS = -I$(top_srcdir) -DNBX_VERSION='"$(NBX_VERSION)"' $(mpool_nbx_CPPFLAGS)
AM_CFLAGS = $(NBX_CFLAGS) -fvisibility=hidden
AM_CXXFLAGS = $(NBX_CXXFLAGS) -fvisibility=hidden -fvisibility-inlines-hidden

# The core is an archive of its own so that the unit tests can link it without the glue.
noinst_LTLIBRARIES = libmpool_nbx_core.la
libmpool_nbx_core_la_SOURCES = $(mpool_nbx_core_sources)

nbx_component_LTLIBRARIES = mca_mpool_nbx.la
mca_mpool_nbx_la_SOURCES = $(mpool_nbx_glue_sources)
# Never compiled: naming a C++ source makes Automake link with the C++ compiler.
nodist_EXTRA_mca_mpool_nbx_la_SOURCES = link_as_cxx.cpp
mca_mpool_nbx_la_LIBADD = libmpool_nbx_core.la $(top_builddir)/opal/mca/common/nbx/libmca_common_nbx.la \
    $(mpool_nbx_LIBS) -lpthread
# The fork handlers must stay mapped. common/nbx's glue/signals.h explains initfirst.
mca_mpool_nbx_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,initfirst $(mpool_nbx_LDFLAGS)
