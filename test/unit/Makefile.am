include $(srcdir)/Makefile.sources

AM_CPPFLAGS = -I$(top_srcdir) -DNBX_VERSION='"$(NBX_VERSION)"' $(osc_nbx_CPPFLAGS)
AM_CXXFLAGS = $(NBX_CXXFLAGS) $(GTEST_CFLAGS)

check_PROGRAMS = unit_tests
unit_tests_SOURCES = $(unit_test_sources)
unit_tests_LDFLAGS = -no-install
unit_tests_LDADD = $(top_builddir)/ompi/mca/osc/nbx/libosc_nbx_core.la \
    $(top_builddir)/ompi/mca/pml/nbx/libpml_nbx_core.la \
    $(top_builddir)/opal/mca/mpool/nbx/libmpool_nbx_core.la \
    $(top_builddir)/opal/mca/common/nbx/libmca_common_nbx.la $(osc_nbx_LIBS) -lgtest_main $(GTEST_LIBS)

check-local: unit_tests$(EXEEXT)
	@$(srcdir)/run ./unit_tests$(EXEEXT)

EXTRA_DIST = run
CLEANFILES = unit_tests.log
