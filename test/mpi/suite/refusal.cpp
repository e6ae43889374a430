#include "suite/refusal.hpp"

#include "harness/epoch.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace nbx::test {
namespace {

// Without their signs.
Offsets numbers_in(const std::string &text)
{
    Offsets numbers;
    for (const char *next = text.c_str(); *next != '\0';) {
        if (std::isdigit(static_cast<unsigned char>(*next)) == 0) {
            ++next;
            continue;
        }
        char *end = nullptr;
        numbers.push_back(static_cast<MPI_Aint>(std::strtoull(next, &end, next[1] == 'x' ? 16 : 10)));
        next = end;
    }
    return numbers;
}

void check_message(const std::string &line, int rank, const Refusal &refusal)
{
    SCOPED_TRACE("stderr: " + line);
    const std::string start = "osc/nbx: rank " + std::to_string(rank) + ": " + refusal.function;
    ASSERT_EQ(line.substr(0, start.size()), start);
    EXPECT_EQ(line.find('\n'), line.size() - 1) << "one whole line";
    const Offsets shown = numbers_in(line.substr(start.size()));
    for (const MPI_Aint number : refusal.numbers) {
        EXPECT_NE(std::count(shown.begin(), shown.end(), number), 0) << number << " is not in the message";
    }
}

} // namespace

GuardedWindow::GuardedWindow(Flavour flavour, const WindowOptions &options) : Window{flavour, size, options}
{
    MPI_Win_set_errhandler(get(), MPI_ERRORS_RETURN);
    const Bytes contents = pattern(0, size);
    std::copy(contents.begin(), contents.end(), local<unsigned char>().begin());
    barrier();
}

GuardedWindow::~GuardedWindow()
{
    MPI_Win_set_errhandler(get(), MPI_ERRORS_ARE_FATAL);
    barrier();
    Bytes fetched(size);
    {
        const Epoch epoch{*this, Sync::asserted_fence};
        MPI_Get(fetched.data(), size, MPI_BYTE, right(), at(right()), size, MPI_BYTE, get());
    }
    EXPECT_EQ(difference(fetched, pattern(0, size)), "");
}

void GuardedWindow::expect(const Refusal &refusal, const std::function<int()> &call) const
{
    SCOPED_TRACE(refusal.function);
    int error_class = MPI_SUCCESS;
    stderr_during([&] { MPI_Error_class(call(), &error_class); });
    EXPECT_EQ(error_class, refusal.error_class);
    check_message(latest_stderr(), rank(), refusal);
}

void GuardedWindow::expect(int error_class, Transfer transfer, const Offsets &numbers) const
{
    const Bytes source = pattern(1, 4 * size);
    Bytes result = source;
    transfer.source = source.data();
    transfer.compare = source.data();
    transfer.result = result.data();
    MPI_Request request = MPI_REQUEST_NULL;
    expect({error_class, name_of(transfer.call), numbers}, [&] { return issue(transfer, get(), &request); });
    EXPECT_EQ(difference(result, source), "") << name_of(transfer.call);
}

Transfer GuardedWindow::ints(Call call, int target, MPI_Aint displacement, int count)
{
    const Layout layout{count, MPI_INT};
    return {call, nullptr, layout, nullptr, layout, target, displacement, layout};
}

} // namespace nbx::test
