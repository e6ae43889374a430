ACLOCAL_AMFLAGS = -I config/autotools -I config

SUBDIRS = opal/mca/common/nbx opal/mca/mpool/nbx ompi/mca/osc/nbx ompi/mca/pml/nbx \
    ompi/tools/nbx-doctor ompi/tools/nbx-bench contrib test

EXTRA_DIST = .clang-format .clang-tidy LICENSE README.md autogen.sh config/fallback docs \
    ompi/mca/osc/nbx/configure.m4 ompi/mca/pml/nbx/configure.m4 opal/mca/mpool/nbx/configure.m4

# Here rather than in contrib/, so that it is the last thing that "make install" prints.
install-data-hook:
	@$(SHELL) $(srcdir)/config/install-advice '$(nbx_componentdir)' '$(NBX_OMPI_COMPONENTDIR)' \
	    '$(bindir)/nbx-env' '$(NBX_HIDING_FILE)' '$(datadir)/modulefiles'

EXTRA_DIST += config/install-advice

# "rpmbuild -tb" looks for the spec in the tarball.
dist-hook:
	sed 's/[@]version@/$(VERSION)/' $(srcdir)/contrib/rpm/openmpi-nbx.spec.in >$(distdir)/openmpi-nbx.spec
