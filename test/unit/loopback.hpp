// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine.hpp"

namespace nbx::pml::test {

// An engine of pml/nbx with one communicator, all of whose ranks are this process.
class Loopback {
public:
    static constexpr int ranks = 3;

    Loopback();
    Loopback(const Loopback &) = delete;
    Loopback &operator=(const Loopback &) = delete;
    ~Loopback();

    Engine &engine() noexcept { return engine_; }
    Communicator &communicator() noexcept { return *communicator_; }
    void send(int source, Operation &send);
    // Polls until nothing moves.
    void settle() noexcept;

private:
    Engine engine_;
    Communicator *communicator_;
};

inline Operation operation_on(Blob &memory, int rank, int tag) noexcept
{
    Operation operation{};
    operation.buffer = {reinterpret_cast<char *>(memory.data()), memory.size(), 0, 0, nullptr};
    operation.rank = rank;
    operation.tag = tag;
    return operation;
}

} // namespace nbx::pml::test
