// UCX's shared-memory transports are one-sided on memory that UCX has allocated, so they need no stand-in.
// Two ranks, with UCX_TLS=sysv,self, osc_nbx_shortcuts=0 and osc_nbx_remote_atomics=network.
#include "harness/sequences.hpp"
#include "harness/stopping.hpp"

namespace nbx::test {
namespace {

TEST(StoppedTarget, IsNeededByNoSequence)
{
    const Sequences sequences{Flavour::allocate};
    const Window &window = sequences.window();
    if (window.rank() == 0) {
        sequences.make_contact();
    }
    for (const Sequence &sequence : sequences.all()) {
        window.barrier();
        while_stopped(Sequences::target, window.comm(), [&] {
            sequence.before();
            sequence.run();
            sequence.after();
        });
    }
}

} // namespace
} // namespace nbx::test
