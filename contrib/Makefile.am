# One nbx-env points into the build tree, and the other at the installation.
noinst_SCRIPTS = nbx-env
bin_SCRIPTS = installed/nbx-env
dist_man1_MANS = nbx-env.1
modulefiledir = $(datadir)/modulefiles/nbx
modulefile_DATA = installed/$(NBX_VERSION)
CLEANFILES = $(noinst_SCRIPTS) $(bin_SCRIPTS) $(modulefile_DATA)

built_components = $(abs_top_builddir)/ompi/mca/osc/nbx/.libs:$(abs_top_builddir)/ompi/mca/pml/nbx/.libs:$(abs_top_builddir)/opal/mca/mpool/nbx/.libs
write_nbx_env = $(MKDIR_P) $(@D) && \
    sed -e "s|[@]components@|$$components|" -e 's|[@]pmix_components@|$(NBX_PMIX_COMPONENTDIR)|' \
        $(srcdir)/nbx-env.in >$@ && chmod +x $@

nbx-env: nbx-env.in Makefile
	$(AM_V_GEN)components='$(built_components)'; $(write_nbx_env)

installed/nbx-env: nbx-env.in Makefile
	$(AM_V_GEN)components='$(nbx_componentdir)'; $(write_nbx_env)

$(modulefile_DATA): modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed -e 's|[@]components@|$(nbx_componentdir)|' -e 's|[@]pmix_components@|$(NBX_PMIX_COMPONENTDIR)|' \
	    -e 's|[@]bindir@|$(bindir)|' -e 's|[@]version@|$(NBX_VERSION)|' -e 's|[@]open_mpi@|$(OMPI_VERSION)|' \
	    $(srcdir)/modulefile.in >$@

# Each directory stays if another release or program has a modulefile in it.
uninstall-hook:
	rmdir '$(DESTDIR)$(modulefiledir)' '$(DESTDIR)$(datadir)/modulefiles' 2>/dev/null || true

EXTRA_DIST = bench benchmark build-deb build-in-tree check check-aarch64 check-in-tree check-launchers \
    check-layers check-models check-mutants check-packages check-variant deb debian-testing debian13 demo demo.c \
    fuzz install-into-tree install-packages lib lint modulefile.in nbx-env.in rpm spack rigs suites
