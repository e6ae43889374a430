"""mpi4py-driver.py JOURNAL SECONDS AFTER [PATTERN...]: one rank of contrib/suites/mpi4py.

Runs the tests in ./test whose file or full name matches a pattern, from the one that follows AFTER ("-" for the
first). A failure leaves the ranks out of step, so it ends the job, as does a test that takes more than SECONDS.
Rank 0 writes a line to JOURNAL for each test: its name when it starts, then " pass" or " skip".
Tests that match a pattern in $SUITE_LEFT_OUT are skipped.
"""
import faulthandler
import os
import sys
import unittest
from fnmatch import fnmatchcase

journal_path, seconds, after, *wanted = sys.argv[1:]


def restart_watchdog():
    faulthandler.dump_traceback_later(int(seconds), exit=True, file=sys.__stderr__)


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def matches(test, patterns):
    return any(fnmatchcase(name, pattern) for name in (test.id(), test.id().split(".")[0]) for pattern in patterns)


def remaining_tests():
    tests = [test for test in flatten(unittest.TestLoader().discover("test")) if matches(test, wanted or ["*"])]
    return tests if after == "-" else tests[[test.id() for test in tests].index(after) + 1:]


def run(test):
    if matches(test, os.environ.get("SUITE_LEFT_OUT", "").split()):
        return "skip"
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    for _, traceback in result.errors + result.failures:
        print(test.id(), traceback, sep="\n", file=sys.stderr, flush=True)
        os._exit(1)
    return "skip" if result.skipped else "pass"


def main():
    restart_watchdog()
    from mpi4py import MPI

    with open(journal_path if MPI.COMM_WORLD.rank == 0 else os.devnull, "w") as journal:
        for test in remaining_tests():
            print(test.id(), end="", file=journal, flush=True)
            restart_watchdog()
            # Between the barriers, whatever ends the job on any rank is this test's doing.
            MPI.COMM_WORLD.Barrier()
            verdict = run(test)
            MPI.COMM_WORLD.Barrier()
            print("", verdict, file=journal, flush=True)
    restart_watchdog()
    MPI.Finalize()


if __name__ == "__main__":
    main()
