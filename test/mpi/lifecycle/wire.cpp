// What pml/nbx gives UCX for an eager message, counted as in sharing.cpp. Run it on two ranks, with no
// shortcuts and without TCP, so that messages take the protocols of an RDMA network.
#include "harness/libucp.hpp"
#include "lifecycle/jobs.hpp"
#include "p2p/fixture.hpp"

#include <ucp/api/ucp.h>

namespace {

struct ActiveMessage {
    const char *data;
    std::size_t data_size;
    std::size_t wire_size;
};

thread_local std::vector<ActiveMessage> *recording = nullptr;

} // namespace

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    // RC's header and UCP's
    constexpr std::size_t added_by_ucx = 2 + 8;
    static auto *const real = nbx::test::in_libucp<decltype(ucp_am_send_nbx)>("ucp_am_send_nbx");
    void *const request = real(ep, id, header, header_length, buffer, count, param);
    if (recording != nullptr && !UCS_PTR_IS_ERR(request)) {
        recording->push_back(
            {static_cast<const char *>(buffer), count, added_by_ucx + header_length + count});
    }
    return request;
}

namespace nbx::test {
namespace {

std::vector<ActiveMessage> record_send(Buffer &buffer, MPI_Comm comm, Style style)
{
    std::vector<ActiveMessage> sent;
    recording = &sent;
    MPI_Request request = start_send(buffer, {1, 0, comm}, Mode::standard, style);
    finish(request);
    recording = nullptr;
    return sent;
}

void expect_lean(const std::vector<ActiveMessage> &sent, Buffer &buffer)
{
    constexpr std::size_t inline_receive = 64;
    constexpr std::size_t segment = 8256; // UCX reassembles a longer message in a buffer of its own
    const char *const start = static_cast<const char *>(buffer.data());
    std::size_t uncopied = 0;
    std::size_t on_wire = 0;
    for (const ActiveMessage &message : sent) {
        EXPECT_LE(message.wire_size, segment);
        uncopied += message.data == start + uncopied ? message.data_size : 0;
        on_wire += message.wire_size;
    }
    EXPECT_GT(on_wire, buffer.size());
    if (buffer.size() == 8) {
        EXPECT_LE(on_wire, inline_receive);
    } else {
        EXPECT_EQ(uncopied, buffer.size());
    }
}

void expect_lean_sends(MPI_Comm comm)
{
    expect_messages_flow(comm);
    for (const Style style : {Style::blocking, Style::nonblocking}) {
        for (const int size : {8, 2048, 8192, 8193, 20'000, eager_limit}) {
            SCOPED_TRACE(testing::Message{} << size << " bytes, " << style);
            Buffer buffer{size, 1};
            MPI_Barrier(comm);
            if (rank_in(comm) == 0) {
                expect_lean(record_send(buffer, comm, style), buffer);
            } else {
                expect_message({0, 0, comm}, size, 1);
            }
        }
    }
}

TEST(NbxWire, ShortSendsAreInlineAndLongerOnesAreNotCopied)
{
    MPI_Init(nullptr, nullptr);
    expect_lean_sends(MPI_COMM_WORLD);
#ifdef MPI_SESSION_NULL
    {
        const Session session;
        MPI_Comm comm = session.communicator("nbx.wire");
        expect_lean_sends(comm);
        MPI_Comm_free(&comm);
    }
#endif
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

} // namespace
} // namespace nbx::test
