// GoogleTest's reporting, made fit for several ranks.
#pragma once

namespace nbx::test {

// Runs the selected tests, after InitGoogleTest, and returns the process's exit status.
//
// A failure is printed with its rank and, while MPI is initialised, fails the test on every rank. Nothing
// else is printed but "N passed, N failed, N skipped", by rank 0 of the job that mpirun started. A rank that
// is terminated, or spends NBX_TEST_TIMEOUT seconds (default 60) in one test, names the test it was in.
// NBX_TEST_VERBOSE=1 lists each test with its time.
int run_tests(bool spawned = false);

// The number in an environment variable, or `fallback` when it is not set.
unsigned long long number_from_environment(const char *name, unsigned long long fallback);

} // namespace nbx::test
