AM_CPPFLAGS = $(MPI_CPPFLAGS) $(UCX_CPPFLAGS)
AM_CFLAGS = -std=gnu11 $(NBX_WARNINGS)
AM_LDFLAGS = -no-install
LDADD = $(MPI_LIBS)

check_PROGRAMS = probe alloc_mem counters hardships

check_LTLIBRARIES = saboteur.la pmi.la
# Without -rpath, libtool would make an archive.
saboteur_la_LDFLAGS = -module -avoid-version -rpath /nowhere
pmi_la_LDFLAGS = $(saboteur_la_LDFLAGS)
saboteur_la_LIBADD = -ldl

# The runner skips the cases of a program that cannot be built here.
optional_programs = with_shmem coarrays
CLEANFILES = $(optional_programs)

with_shmem: with_shmem.c
	$(AM_V_CCLD)if test -n '$(OSHCC)'; then $(OSHCC) -o $@ $(srcdir)/with_shmem.c; fi

coarrays: coarrays.f90
	$(AM_V_GEN)if test -n '$(CAF)'; then $(CAF) -o $@ $(srcdir)/coarrays.f90; fi

run = MPIRUN='$(MPIRUN)' OMPI_INFO='$(OMPI_INFO)' OMPI_VERSION='$(OMPI_VERSION)' \
    HIDING_FILE='$(NBX_HIDING_FILE)' $(srcdir)/run

check-local: $(check_PROGRAMS) $(check_LTLIBRARIES) $(optional_programs)
	@$(run) $(srcdir)/cases '$(ONLY)'

check-slow: $(check_PROGRAMS) $(check_LTLIBRARIES) $(optional_programs)
	@$(run) $(srcdir)/slow-cases '$(ONLY)'

.PHONY: check-slow

EXTRA_DIST = cases coarrays.f90 commands.sh run slow-cases topologies with_shmem.c without-ucx.conf
