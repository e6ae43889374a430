// Messages that are longer than their receive.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

struct Sizes {
    int sent = 0;
    int room = 0;
};

std::ostream &operator<<(std::ostream &out, Sizes sizes)
{
    return out << sizes.sent << "_into_" << sizes.room;
}

constexpr std::array<Sizes, 9> too_long{{{8, 0},
                                         {8, 7},
                                         {1000, 999},
                                         {eager_limit, 100},
                                         {eager_limit + 1, eager_limit},
                                         {300'000, 0},
                                         {300'000, 10},
                                         {300'000, 2 * eager_limit},
                                         {300'000, 299'999}}};

class Truncation : public P2pTestWith<Sizes> {
protected:
    // Returns the error code, and fills in the status.
    using Receive = std::function<int(Buffer &, int peer, MPI_Status &)>;

    // The status counts what fitted, the send succeeds, and the next message is unharmed.
    void expect_truncated(Layout sent, Layout room, Mode mode, const Receive &receive_call) const
    {
        on_each_link(
            [&](int peer) {
                hear(peer);
                send(sent, 1, {peer, 6, comm}, mode);
                send(sent, 2, {peer, 6, comm});
            },
            [&](int peer) {
                Buffer buffer{room};
                MPI_Status status{};
                MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
                EXPECT_EQ(error_class_of(receive_call(buffer, peer, status)), MPI_ERR_TRUNCATE);
                MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
                expect_status(status, peer, 6, buffer.size());
                expect_message({peer, 6, comm}, GetParam().sent, 2);
                EXPECT_EQ(buffer.difference_from(1), "");
            });
    }

    void expect_truncated(const Receive &receive_call)
    {
        const auto [sent, room] = GetParam();
        expect_truncated(bytes(sent), bytes(room), Mode::standard, receive_call);
        expect_truncated(bytes(sent), scattered_bytes(room, types), Mode::synchronous, receive_call);
        expect_truncated(scattered_bytes(sent, types), bytes(room), Mode::standard, receive_call);
    }
};

INSTANTIATE_TEST_SUITE_P(, Truncation, testing::ValuesIn(too_long), testing::PrintToStringParamName());

TEST_P(Truncation, OfAWaitingMessage)
{
    expect_truncated([&](Buffer &buffer, int peer, MPI_Status &status) {
        tell(peer);
        probe({peer, 6, comm});
        return MPI_Recv(buffer.data(), buffer.count(), buffer.type(), peer, MPI_ANY_TAG, comm, &status);
    });
}

TEST_P(Truncation, OfAPostedReceive)
{
    expect_truncated([&](Buffer &buffer, int peer, MPI_Status &status) {
        MPI_Request request = start_receive(buffer, {MPI_ANY_SOURCE, 6, comm});
        tell(peer);
        return MPI_Wait(&request, &status);
    });
}

TEST_P(Truncation, ShowsInTheStatusOfOneAmongMany)
{
    expect_truncated([&](Buffer &buffer, int peer, MPI_Status &status) {
        std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, start_receive(buffer, {peer, 6, comm})};
        std::array<MPI_Status, 2> statuses{};
        tell(peer);
        EXPECT_EQ(error_class_of(MPI_Waitall(2, requests.data(), statuses.data())), MPI_ERR_IN_STATUS);
        status = statuses[1];
        return status.MPI_ERROR;
    });
}

TEST_P(Truncation, OfAMatchedMessage)
{
    expect_truncated([&](Buffer &buffer, int peer, MPI_Status &status) {
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        tell(peer);
        MPI_Mprobe(peer, 6, comm, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(buffer.data(), buffer.count(), buffer.type(), &message, &request);
        return MPI_Wait(&request, &status);
    });
}

TEST_P(Truncation, OfAMessageToOneself)
{
    Buffer out{GetParam().sent, 1};
    Buffer in{GetParam().room};
    MPI_Request sending = start_send(out, {rank, 6, comm});
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int code = MPI_Recv(in.data(), in.count(), MPI_BYTE, rank, 6, comm, MPI_STATUS_IGNORE);
    EXPECT_EQ(error_class_of(code), MPI_ERR_TRUNCATE);
    EXPECT_EQ(MPI_Wait(&sending, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(in.difference_from(1), "");
}

} // namespace
} // namespace nbx::test
