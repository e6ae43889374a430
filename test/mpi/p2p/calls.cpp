#include "p2p/calls.hpp"

#include <algorithm>
#include <ostream>

namespace nbx::test {
namespace {

template <class Table, class Enum>
auto entry(const Table &table, Enum value)
{
    return table.at(static_cast<std::size_t>(value));
}

} // namespace

std::ostream &operator<<(std::ostream &out, Mode mode)
{
    return out << entry(std::array{"standard", "synchronous", "buffered", "ready"}, mode);
}

std::ostream &operator<<(std::ostream &out, Style style)
{
    return out << entry(std::array{"blocking", "nonblocking", "persistent"}, style);
}

MPI_Request prepare_send(Buffer &buffer, Envelope to, Mode mode)
{
    const auto call = entry(std::array{MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init}, mode);
    MPI_Request request = MPI_REQUEST_NULL;
    call(buffer.data(), buffer.count(), buffer.type(), to.rank, to.tag, to.comm, &request);
    return request;
}

MPI_Request prepare_receive(Buffer &buffer, Envelope from)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Recv_init(buffer.data(), buffer.count(), buffer.type(), from.rank, from.tag, from.comm, &request);
    return request;
}

MPI_Request start_send(Buffer &buffer, Envelope to, Mode mode, Style style)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (style == Style::blocking) {
        const auto call = entry(std::array{MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend}, mode);
        call(buffer.data(), buffer.count(), buffer.type(), to.rank, to.tag, to.comm);
    } else if (style == Style::nonblocking) {
        const auto call = entry(std::array{MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend}, mode);
        call(buffer.data(), buffer.count(), buffer.type(), to.rank, to.tag, to.comm, &request);
    } else {
        request = prepare_send(buffer, to, mode);
        MPI_Start(&request);
    }
    return request;
}

MPI_Request start_receive(Buffer &buffer, Envelope from, Style style)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (style == Style::persistent) {
        request = prepare_receive(buffer, from);
        MPI_Start(&request);
    } else {
        MPI_Irecv(buffer.data(), buffer.count(), buffer.type(), from.rank, from.tag, from.comm, &request);
    }
    return request;
}

MPI_Status finish(MPI_Request &request)
{
    MPI_Status status{};
    MPI_Wait(&request, &status);
    if (request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
    }
    return status;
}

void finish_all(std::vector<MPI_Request> &requests)
{
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    std::ranges::for_each(requests, finish);
    requests.clear();
}

bool is_complete(MPI_Request request)
{
    int complete = 0;
    MPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
    return complete != 0;
}

void send(Layout layout, std::uint64_t seed, Envelope to, Mode mode, Style style)
{
    Buffer buffer{layout, seed};
    MPI_Request request = start_send(buffer, to, mode, style);
    finish(request);
    buffer.reset();
}

MPI_Status receive(Buffer &buffer, Envelope from, Style style)
{
    if (style != Style::blocking) {
        MPI_Request request = start_receive(buffer, from, style);
        return finish(request);
    }
    MPI_Status status{};
    MPI_Recv(buffer.data(), buffer.count(), buffer.type(), from.rank, from.tag, from.comm, &status);
    return status;
}

MPI_Status probe(Envelope from)
{
    MPI_Status status{};
    MPI_Probe(from.rank, from.tag, from.comm, &status);
    return status;
}

bool is_waiting(Envelope from)
{
    int found = 0;
    MPI_Iprobe(from.rank, from.tag, from.comm, &found, MPI_STATUS_IGNORE);
    return found != 0;
}

Layout scattered_bytes(int count, Datatypes &types)
{
    return {1, types.vector(count, 1, 2, MPI_BYTE)};
}

AttachedBuffer::AttachedBuffer(std::size_t bytes) : room_(bytes)
{
    MPI_Buffer_attach(room_.data(), static_cast<int>(bytes));
}

AttachedBuffer::~AttachedBuffer()
{
    void *address = nullptr;
    int bytes = 0;
    MPI_Buffer_detach(&address, &bytes);
    std::ranges::fill(room_, 0xdd);
}

} // namespace nbx::test
