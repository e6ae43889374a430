// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine/message_engine.hpp"

#include <random>

namespace nbx::pml::test {

inline constexpr Thresholds default_thresholds{32 << 10, 256 << 10, 4 << 20, 4 << 20};

// An engine of pml/nbx with one communicator, all of whose ranks are this process. It holds the worker lock.
class Loopback {
public:
    static constexpr int ranks = 3;

    explicit Loopback(const Thresholds &thresholds = default_thresholds, std::size_t max_buffered = 64 << 20);
    Loopback(const Loopback &) = delete;
    Loopback &operator=(const Loopback &) = delete;
    ~Loopback();

    MessageEngine &engine() noexcept { return engine_; }
    Communicator &communicator() noexcept { return *communicator_; }
    void send(int source, Operation &send);
    // Polls until nothing moves.
    void settle() noexcept;

private:
    MessageEngine engine_;
    std::lock_guard<Worker> locked_;
    Communicator *communicator_;
};

inline Blob noise(std::mt19937 &random, std::size_t size)
{
    Blob bytes(size);
    std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::byte>(random()); });
    return bytes;
}

inline Operation operation_on(Blob &memory, int rank, int tag) noexcept
{
    Operation operation{};
    operation.buffer = buffer_of(memory);
    operation.rank = rank;
    operation.tag = tag;
    return operation;
}

} // namespace nbx::pml::test
