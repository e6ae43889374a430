// A sequential model of a window, run beside the real one.
//
// Every rank describes every rank's operations, in the same order. The model applies each at once to its
// copy of the target's memory, with MPI_Pack and MPI_Unpack, and the origin also issues it for real. The
// caller supplies the synchronisation that makes the outcome independent of timing.
#pragma once

#include "harness/transfer.hpp"
#include "harness/window.hpp"

#include <list>

namespace nbx::test {

// The element that the model does arithmetic on: MPI_UINT32_T. Bitwise operations suit any integer.
using Word = std::uint32_t;

struct Step {
    Call call = Call::put;
    std::size_t offset = 0; // of the lowest byte touched in the target's memory
    Layout target_layout{};
    Layout source_layout = target_layout;
    Layout result_layout = target_layout;
    MPI_Op op = MPI_BXOR;
    bool comparison_holds = true; // for compare-and-swap
    std::string label{};          // shown on failure
};

class Model {
public:
    // Collective. Fills the window, which must have one size on all ranks and a displacement unit of 1.
    explicit Model(const Window &window, std::uint64_t seed = 0);

    void perform(int origin, int target, const Step &step);

    // Each rank on its right neighbour. To save time it follows only those two memories, so a test uses
    // either this or `perform`, never both.
    void perform_rightwards(const Step &step);

    // Waits for each request in turn, and retires its operation.
    void wait_for_requests();

    // Call when this rank's operations are complete locally. Checks what they fetched, then overwrites their
    // buffers, so that a transfer which still reads one shows up in the target's memory.
    void retire_all();

    // Collective, inside a passive epoch, once every rank has flushed: checks the window's memory.
    void check_inside_epoch() const;

    // Collective, outside any epoch: retires all operations and checks the window's memory.
    void check_after_epoch();

private:
    struct Operation {
        std::string description;
        Bytes source;
        Bytes compare;
        Bytes result;
        Bytes expected_result;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    void start(Operation &operation, int target, const Step &step) const;
    static void retire(Operation &operation);

    const Window *window_;
    std::uint64_t next_seed_;
    std::vector<Bytes> memories_;
    std::list<Operation> pending_;
};

} // namespace nbx::test
