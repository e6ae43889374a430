// The fixture of point-to-point tests, and the checks that they share. They need three ranks or more.
// Suites named Nbx* test what pml/nbx promises beyond MPI, or where ob1 falls short of it.
#pragma once

#include "p2p/calls.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace nbx::test {

// Each test has a communicator of its own, and must leave no message in it.
class P2pTest : public testing::Test {
protected:
    using Role = std::function<void(int peer)>;

    void SetUp() override;
    void TearDown() override;

    // From rank 0 to 1, and then from 1 to 2. On two hosts, one of those links crosses and one does not.
    void on_each_link(const Role &sender, const Role &receiver) const;

    // Notices travel apart from the messages under test.
    static void tell(int peer) { notify(peer, MPI_COMM_WORLD); }
    static void hear(int peer) { await_notice(peer, MPI_COMM_WORLD); }

    MPI_Comm comm = MPI_COMM_NULL;
    const int rank = rank_in(MPI_COMM_WORLD);
    const int ranks = size_of(MPI_COMM_WORLD);
    const int right = (rank + 1) % ranks;
    const int left = (rank + ranks - 1) % ranks;
    Datatypes types;
};

template <class Parameter>
class P2pTestWith : public P2pTest, public testing::WithParamInterface<Parameter> {
};

void expect_status(const MPI_Status &status, int source, int tag, std::size_t bytes);

// Receives `size` bytes made from `seed`, into a larger buffer.
void expect_message(Envelope from, int size, std::uint64_t seed, Style style = Style::blocking);

// Collective: every rank sends to the next, in each size class. On an intercommunicator, to every remote
// rank.
void expect_messages_flow(MPI_Comm comm);

int error_class_of(int code);
bool was_cancelled(const MPI_Status &status);

} // namespace nbx::test

// Declares a suite whose TEST_Ps run for each element of `values`.
// NOLINTBEGIN(bugprone-macro-parentheses): Suite is a name
#define P2P_SUITE(Suite, values)                                                                             \
    using Suite = P2pTestWith<std::decay_t<decltype((values)[0])>>;                                          \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(values), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
