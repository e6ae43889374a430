# Serves both the stand-alone build and an Open MPI source tree.
include $(srcdir)/Makefile.sources

AM_CPPFLAGS = -I$(top_srcdir) -DNBX_VERSION='"$(NBX_VERSION)"' $(common_nbx_CPPFLAGS)
AM_CFLAGS = $(NBX_CFLAGS) -fno-semantic-interposition
AM_CXXFLAGS = $(NBX_CXXFLAGS) -fno-semantic-interposition

lib_LTLIBRARIES = libmca_common_nbx.la
libmca_common_nbx_la_SOURCES = $(common_nbx_core_sources) $(common_nbx_glue_sources)
libmca_common_nbx_la_LIBADD = $(common_nbx_LIBS) -lpthread -ldl
# The interface is private to one release. UCX keeps our callbacks, so the code must stay mapped.
libmca_common_nbx_la_LDFLAGS = -release $(NBX_VERSION) -Wl,-z,nodelete $(common_nbx_LDFLAGS)
