// Checks on a wrong call: its error class, its one line on stderr, and the window afterwards.
#pragma once

#include "harness/fixture.hpp"
#include "harness/output.hpp"
#include "harness/transfer.hpp"

#include <functional>

namespace nbx::test {

struct Refusal {
    int error_class;
    const char *function;
    Offsets numbers{}; // that the message must show, in decimal or hexadecimal
};

// A window under MPI_ERRORS_RETURN. When it ends, its memory must be unchanged and it must still work.
class GuardedWindow : public Window {
public:
    static constexpr std::size_t size = 1000;

    explicit GuardedWindow(Flavour flavour, const WindowOptions &options = {});
    GuardedWindow(const GuardedWindow &) = delete;
    GuardedWindow(GuardedWindow &&) = delete;
    GuardedWindow &operator=(const GuardedWindow &) = delete;
    GuardedWindow &operator=(GuardedWindow &&) = delete;
    ~GuardedWindow();

    void expect(const Refusal &refusal, const std::function<int()> &call) const;

    // Supplies the transfer's buffers, and checks that the result buffer stays as it was.
    void expect(int error_class, Transfer transfer, const Offsets &numbers) const;

    // `count` ints on every side.
    static Transfer ints(Call call, int target, MPI_Aint displacement, int count = 1);
};

} // namespace nbx::test
