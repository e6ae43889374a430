// SPDX-License-Identifier: BSD-3-Clause
// The point-to-point kernels. Each returns how many wrong values it has received.
#include "ompi/tools/nbx-bench/rank/kernel.hpp"

#include <future>

namespace nbx::bench {
namespace {

constexpr int burst = 64;

// Two ranks that exchange messages. The leader sends first.
struct Pair {
    int other;
    bool leads;
    MPI_Comm comm = MPI_COMM_WORLD;
};

std::optional<Pair> with_partner(const Bench &bench) noexcept
{
    if (bench.team.rank == 0) {
        return Pair{bench.partner, true};
    }
    return bench.team.rank == bench.partner ? std::optional{Pair{0, false}} : std::nullopt;
}

// The lower half of the ranks sends to the upper half, which is usually on other hosts if there are any.
std::optional<Pair> across_halves(const Team &team) noexcept
{
    const int half = team.size / 2;
    if (team.rank < half) {
        return Pair{team.rank + half, true};
    }
    return team.rank < 2 * half ? std::optional{Pair{team.rank - half, false}} : std::nullopt;
}

// Each receiver counts in the message's last word.
long bounce(const Pair &pair, long steps, long *buffer, int count, MPI_Datatype type, long &last_word)
{
    last_word = 0;
    for (long step = 0; step < steps; ++step) {
        if (pair.leads) {
            MPI_Send(buffer, count, type, pair.other, 0, pair.comm);
        }
        MPI_Recv(buffer, count, type, pair.other, 0, pair.comm, MPI_STATUS_IGNORE);
        ++last_word;
        if (!pair.leads) {
            MPI_Send(buffer, count, type, pair.other, 0, pair.comm);
        }
    }
    return pair.leads && last_word != 2 * steps ? 1 : 0;
}

long send(const Bench &bench, long steps)
{
    const auto pair = with_partner(bench);
    return pair ? bounce(*pair, steps, bench.fetched, bench.words, MPI_LONG, bench.fetched[bench.words - 1])
                : 0;
}

long send_strided(const Bench &bench, long steps)
{
    constexpr int blocks = 1024;
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Type_vector(blocks, 1, 2, MPI_LONG, &strided);
    MPI_Type_commit(&strided);
    const auto pair = with_partner(bench);
    const long errors =
        pair ? bounce(*pair, steps, bench.fetched, 1, strided, bench.fetched[2 * blocks - 2]) : 0;
    MPI_Type_free(&strided);
    return errors;
}

// Each step is a burst of nonblocking sends of one word, and a round trip.
long stream(const Pair &pair, long steps)
{
    std::array<MPI_Request, burst> requests{};
    std::array<long, burst> words{};
    long errors = 0;
    for (long step = 0; step < steps; ++step) {
        for (int i = 0; i < burst; ++i) {
            if (pair.leads) {
                words[i] = step + i;
                MPI_Isend(&words[i], 1, MPI_LONG, pair.other, 1, pair.comm, &requests[i]);
            } else {
                MPI_Irecv(&words[i], 1, MPI_LONG, pair.other, 1, pair.comm, &requests[i]);
            }
        }
        MPI_Waitall(burst, requests.data(), MPI_STATUSES_IGNORE);
        errors += words.back() != step + burst - 1 ? 1 : 0;
        errors += bounce(pair, 1, words.data(), 1, MPI_LONG, words.front());
    }
    return errors;
}

long send_burst(const Bench &bench, long steps)
{
    const auto pair = with_partner(bench);
    return pair ? stream(*pair, steps) : 0;
}

long rate_processes(const Bench &bench, long steps)
{
    const auto pair = across_halves(bench.team);
    return pair ? stream(*pair, steps) : 0;
}

MPI_Comm copy_of_world()
{
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    return copy;
}

// The communicators last as long as the job, so that no batch pays for making them.
long rate_threads(const Bench &bench, long steps)
{
    static const std::array comms{copy_of_world(), copy_of_world()};
    const auto pair = across_halves(bench.team);
    if (!pair) {
        return 0;
    }
    auto other = std::async(std::launch::async, stream, Pair{pair->other, pair->leads, comms[1]}, steps);
    const long errors = stream({pair->other, pair->leads, comms[0]}, steps);
    return errors + other.get();
}

constexpr std::array sweep{8, 512, 4 << 10, 32 << 10, 128 << 10, 1 << 20};

constexpr Kernel kernel(std::string_view name, long (*run)(const Bench &, long), int messages,
                        std::span<const int> sizes = {}) noexcept
{
    return {.name = name,
            .run = run,
            .setting = Setting::own_epochs,
            .result = Result::errors,
            .sizes = sizes,
            .operations = messages};
}

constexpr Kernel in_pairs(Kernel kernel, int threads) noexcept
{
    kernel.in_pairs = true;
    kernel.uses_threads = threads > 1;
    kernel.operations *= threads;
    return kernel;
}

constexpr std::array kernels{
    kernel("send", send, 2, sweep),
    kernel("send_strided", send_strided, 2),
    kernel("send_burst", send_burst, burst),
    in_pairs(kernel("rate_processes", rate_processes, burst), 1),
    in_pairs(kernel("rate_threads", rate_threads, burst), 2),
};

} // namespace

std::span<const Kernel> message_kernels() noexcept
{
    return kernels;
}

} // namespace nbx::bench
