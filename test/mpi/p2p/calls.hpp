// MPI's ways to send and to receive, as values that a test can loop over.
#pragma once

#include "p2p/buffer.hpp"

#include <array>
#include <cstdint>
#include <iosfwd>

namespace nbx::test {

enum class Mode : std::uint8_t { standard, synchronous, buffered, ready };
enum class Style : std::uint8_t { blocking, nonblocking, persistent };

inline constexpr std::array every_mode{Mode::standard, Mode::synchronous, Mode::buffered, Mode::ready};
inline constexpr std::array unready_modes{Mode::standard, Mode::synchronous, Mode::buffered};
inline constexpr std::array every_style{Style::blocking, Style::nonblocking, Style::persistent};

std::ostream &operator<<(std::ostream &out, Mode mode);
std::ostream &operator<<(std::ostream &out, Style style);

inline constexpr int eager_limit = 32 * kib;
inline constexpr int relay_limit = 256 * kib;

// Both sides of each change of protocol: within a queue slot, eager, relayed, copied, and many fragments.
inline constexpr std::array every_size{0,
                                       1,
                                       100,
                                       1000,
                                       9000,
                                       eager_limit - 1,
                                       eager_limit,
                                       eager_limit + 1,
                                       3 * eager_limit,
                                       relay_limit,
                                       relay_limit + 1,
                                       600'011};
inline constexpr std::array size_classes{0, 8, 9000, eager_limit + 1, 300'007};

struct Envelope {
    int rank = 0;
    int tag = 0;
    MPI_Comm comm = MPI_COMM_NULL;
};

// A blocking call returns the null request, and a persistent request comes back started.
MPI_Request start_send(Buffer &buffer, Envelope to, Mode mode = Mode::standard,
                       Style style = Style::nonblocking);
MPI_Request start_receive(Buffer &buffer, Envelope from, Style style = Style::nonblocking);

MPI_Request prepare_send(Buffer &buffer, Envelope to, Mode mode = Mode::standard);
MPI_Request prepare_receive(Buffer &buffer, Envelope from);

// Wait, and free what is persistent.
MPI_Status finish(MPI_Request &request);
void finish_all(std::vector<MPI_Request> &requests);

bool is_complete(MPI_Request request);

// Sends `layout` filled with `seed`, and spoils the buffer as soon as MPI allows.
void send(Layout layout, std::uint64_t seed, Envelope to, Mode mode = Mode::standard,
          Style style = Style::blocking);
MPI_Status receive(Buffer &buffer, Envelope from, Style style = Style::blocking);

MPI_Status probe(Envelope from);
bool is_waiting(Envelope from);

inline Layout bytes(int count)
{
    return {count, MPI_BYTE};
}

// Every other byte: `count` of them.
Layout scattered_bytes(int count, Datatypes &types);

// Room for buffered sends. Detaching waits for them, and then the room is overwritten.
class AttachedBuffer : Pinned {
public:
    explicit AttachedBuffer(std::size_t bytes);
    ~AttachedBuffer();

private:
    Bytes room_;
};

} // namespace nbx::test
