// The ten communication calls as one value, so that a test can loop over them.
#pragma once

#include "harness/datatypes.hpp"

#include <array>
#include <iosfwd>

namespace nbx::test {

enum class Call : std::uint8_t {
    put,
    get,
    accumulate,
    get_accumulate,
    fetch_and_op,
    compare_and_swap,
    rput,
    rget,
    raccumulate,
    rget_accumulate,
};

inline constexpr std::array every_call{Call::put,          Call::get,
                                       Call::accumulate,   Call::get_accumulate,
                                       Call::fetch_and_op, Call::compare_and_swap,
                                       Call::rput,         Call::rget,
                                       Call::raccumulate,  Call::rget_accumulate};

// The calls that take a count and a datatype for each side.
inline constexpr std::array bulk_calls{Call::put,  Call::get,  Call::accumulate,  Call::get_accumulate,
                                       Call::rput, Call::rget, Call::raccumulate, Call::rget_accumulate};

// "MPI_Put", and so on.
const char *name_of(Call call);

inline bool has_request(Call call)
{
    return call >= Call::rput;
}

inline bool is_put(Call call)
{
    return call == Call::put || call == Call::rput;
}

inline bool is_get(Call call)
{
    return call == Call::get || call == Call::rget;
}

inline bool fetches(Call call)
{
    return !is_put(call) && call != Call::accumulate && call != Call::raccumulate;
}

// A call reads the fields it has arguments for. A get stores into `result`, like the other calls that fetch.
struct Transfer {
    Call call = Call::put;
    const void *source = nullptr;
    Layout source_layout{};
    void *result = nullptr;
    Layout result_layout{};
    int target = 0;
    MPI_Aint displacement = 0;
    Layout target_layout{};
    MPI_Op op = MPI_SUM;
    const void *compare = nullptr;
};

// Returns MPI's error code. Only a request form touches `request`.
int issue(const Transfer &transfer, MPI_Win win, MPI_Request *request);

} // namespace nbx::test
