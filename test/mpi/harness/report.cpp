#include "harness/report.hpp"

#include <gtest/gtest.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>

namespace nbx::test {
namespace {

constexpr int failures_shown_per_test = 5;

// Written before each test, because the signal handler that prints it cannot format.
std::array<char, 256> last_words{};

extern "C" void say_last_words(int signal_number)
{
    [[maybe_unused]] const auto written =
        write(STDOUT_FILENO, last_words.data(), std::char_traits<char>::length(last_words.data()));
    _exit(128 + signal_number);
}

bool mpi_is_running()
{
    int initialised = 0;
    int finalised = 0;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    return initialised != 0 && finalised == 0;
}

bool on_any_rank(bool here)
{
    if (mpi_is_running()) {
        MPI_Allreduce(MPI_IN_PLACE, &here, 1, MPI_CXX_BOOL, MPI_LOR, MPI_COMM_WORLD);
    }
    return here;
}

// One write for the whole line keeps it in one piece among the other ranks' output.
void print_line(const std::string &text)
{
    std::cout << text + "\n" << std::flush;
}

class RankReporter : public testing::EmptyTestEventListener {
public:
    explicit RankReporter(bool spawned) : speaks_for_job_{rank_ == 0 && !spawned} {}

    bool any_failed() const { return failed_ != 0; }

    void OnTestStart(const testing::TestInfo &test) override
    {
        test_name_ = std::string{test.test_suite_name()} + "." + test.name();
        failures_in_test_ = 0;
        last_words = {};
        (prefix() + "stopped here\n").copy(last_words.data(), last_words.size() - 1);
        alarm(static_cast<unsigned>(number_from_environment("NBX_TEST_TIMEOUT", 60)));
    }

    void OnTestPartResult(const testing::TestPartResult &part) override
    {
        if (part.failed() && ++failures_in_test_ <= failures_shown_per_test) {
            const std::string file = part.file_name() != nullptr ? part.file_name() : "unknown file";
            print_line(prefix() + file + ":" + std::to_string(part.line_number()) + "\n" + part.message());
        }
    }

    void OnTestEnd(const testing::TestInfo &test) override
    {
        const testing::TestResult &result = *test.result();
        if (on_any_rank(result.Failed())) {
            ++failed_;
            announce("FAILED " + test_name_);
        } else {
            ++(result.Skipped() ? skipped_ : passed_);
        }
        if (number_from_environment("NBX_TEST_VERBOSE", 0) != 0) {
            announce(std::to_string(result.elapsed_time()) + " ms " + test_name_);
        }
    }

    void OnTestProgramEnd(const testing::UnitTest & /*tests*/) override
    {
        announce(std::to_string(passed_) + " passed, " + std::to_string(failed_) + " failed, " +
                 std::to_string(skipped_) + " skipped");
    }

private:
    std::string prefix() const { return "rank " + std::to_string(rank_) + ": " + test_name_ + ": "; }

    void announce(const std::string &text) const
    {
        if (speaks_for_job_) {
            print_line(text);
        }
    }

    // From the launcher, since some tests start and end MPI themselves.
    unsigned long long rank_ = number_from_environment("PMIX_RANK", 0);
    bool speaks_for_job_;
    std::string test_name_;
    int failures_in_test_ = 0;
    int passed_ = 0;
    int failed_ = 0;
    int skipped_ = 0;
};

} // namespace

int run_tests(bool spawned)
{
    (void)std::signal(SIGALRM, say_last_words);
    (void)std::signal(SIGTERM, say_last_words);

    using Listener = std::unique_ptr<testing::TestEventListener>;
    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
    const Listener default_printer{listeners.Release(listeners.default_result_printer())};
    RankReporter reporter{spawned};
    listeners.Append(&reporter);
    const int status = RUN_ALL_TESTS();
    listeners.Release(&reporter);
    return reporter.any_failed() ? EXIT_FAILURE : status;
}

unsigned long long number_from_environment(const char *name, unsigned long long fallback)
{
    const char *text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : fallback;
}

} // namespace nbx::test
