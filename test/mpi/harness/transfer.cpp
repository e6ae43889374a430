#include "harness/transfer.hpp"

namespace nbx::test {

const char *name_of(Call call)
{
    static constexpr std::array names{"MPI_Put",          "MPI_Get",
                                      "MPI_Accumulate",   "MPI_Get_accumulate",
                                      "MPI_Fetch_and_op", "MPI_Compare_and_swap",
                                      "MPI_Rput",         "MPI_Rget",
                                      "MPI_Raccumulate",  "MPI_Rget_accumulate"};
    return names.at(static_cast<std::size_t>(call));
}

int issue(const Transfer &transfer, MPI_Win win, MPI_Request *request)
{
    const auto &[call, source, from, result, into, target, at, there, op, compare] = transfer;
    switch (call) {
    case Call::put: return MPI_Put(source, from.count, from.type, target, at, there.count, there.type, win);
    case Call::get: return MPI_Get(result, into.count, into.type, target, at, there.count, there.type, win);
    case Call::accumulate:
        return MPI_Accumulate(source, from.count, from.type, target, at, there.count, there.type, op, win);
    case Call::get_accumulate:
        return MPI_Get_accumulate(source, from.count, from.type, result, into.count, into.type, target, at,
                                  there.count, there.type, op, win);
    case Call::fetch_and_op: return MPI_Fetch_and_op(source, result, there.type, target, at, op, win);
    case Call::compare_and_swap:
        return MPI_Compare_and_swap(source, compare, result, there.type, target, at, win);
    case Call::rput:
        return MPI_Rput(source, from.count, from.type, target, at, there.count, there.type, win, request);
    case Call::rget:
        return MPI_Rget(result, into.count, into.type, target, at, there.count, there.type, win, request);
    case Call::raccumulate:
        return MPI_Raccumulate(source, from.count, from.type, target, at, there.count, there.type, op, win,
                               request);
    case Call::rget_accumulate:
        return MPI_Rget_accumulate(source, from.count, from.type, result, into.count, into.type, target, at,
                                   there.count, there.type, op, win, request);
    }
    return MPI_ERR_INTERN;
}

} // namespace nbx::test
