EXTRA_DIST = fuzz installing model

if HAVE_GTEST
# contrib/check lists these too.
SUBDIRS = unit startup bench mpi check
else
check-local:
	@echo "The tests need GoogleTest: install libgtest-dev and run configure again." >&2; exit 1
endif
