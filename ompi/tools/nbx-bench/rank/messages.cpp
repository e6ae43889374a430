// SPDX-License-Identifier: BSD-3-Clause
// The point-to-point kernels. Each returns how many wrong values it has received.
#include "ompi/tools/nbx-bench/rank/kernel.hpp"

#include <future>
#include <thread>
#include <utility>

namespace nbx::bench {
namespace {

constexpr int burst = 64;
constexpr int queue_depth = 512;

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

long exchange(const Bench &bench, long steps)
{
    const auto pair = with_partner(bench);
    long errors = 0;
    for (long step = 0; pair && step < steps; ++step) {
        std::array<MPI_Request, 2> requests{};
        MPI_Irecv(bench.fetched, bench.words, MPI_LONG, pair->other, 0, pair->comm, &requests.front());
        MPI_Isend(bench.ones, bench.words, MPI_LONG, pair->other, 0, pair->comm, &requests.back());
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        errors += std::exchange(bench.fetched[bench.words - 1], 0) != 1 ? 1 : 0;
    }
    return errors;
}

// The receives are posted first, and in the opposite order to the sends.
long deep_queue(const Bench &bench, long steps)
{
    const auto pair = with_partner(bench);
    std::array<MPI_Request, queue_depth> requests{};
    std::array<long, queue_depth> words{};
    long errors = 0;
    for (long step = 0; pair && step < steps; ++step) {
        for (int i = queue_depth; !pair->leads && i-- != 0;) {
            MPI_Irecv(&words[i], 1, MPI_LONG, pair->other, 1 + i, pair->comm, &requests[i]);
        }
        errors += bounce(*pair, 1, bench.fetched, 1, MPI_LONG, *bench.fetched);
        for (int i = 0; pair->leads && i < queue_depth; ++i) {
            words[i] = step + i;
            MPI_Isend(&words[i], 1, MPI_LONG, pair->other, 1 + i, pair->comm, &requests[i]);
        }
        MPI_Waitall(queue_depth, requests.data(), MPI_STATUSES_IGNORE);
        errors += words.front() != step ? 1 : 0;
    }
    return errors;
}

long many_to_one(const Bench &bench, long steps)
{
    long word = 1;
    for (long step = 0; bench.team.rank != 0 && step < steps; ++step) {
        MPI_Send(&word, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    }
    long errors = 0;
    for (long left = bench.team.rank == 0 ? steps * (bench.team.size - 1) : 0; left != 0; --left) {
        word = 0;
        MPI_Recv(&word, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        errors += word != 1 ? 1 : 0;
    }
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

MPI_Comm copy_of(MPI_Comm comm)
{
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

// The communicators last as long as the job, so that no batch pays for making them.
long rate_threads(const Bench &bench, long steps)
{
    static const std::array comms{copy_of(MPI_COMM_WORLD), copy_of(MPI_COMM_WORLD)};
    const auto pair = across_halves(bench.team);
    if (!pair) {
        return 0;
    }
    auto other = std::async(std::launch::async, stream, Pair{pair->other, pair->leads, comms[1]}, steps);
    const long errors = stream({pair->other, pair->leads, comms[0]}, steps);
    return errors + other.get();
}

// A message to oneself takes one core. So two cores can compare two such threads with two such processes.
long send_to_self(MPI_Comm comm, long steps)
{
    long errors = 0;
    for (long step = 0; step < steps; ++step) {
        MPI_Request request = MPI_REQUEST_NULL;
        long word = -1;
        MPI_Irecv(&word, 1, MPI_LONG, 0, 0, comm, &request);
        MPI_Send(&step, 1, MPI_LONG, 0, 0, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        errors += word != step ? 1 : 0;
    }
    return errors;
}

// Collective. A rank that is early leaves its core to the others.
void sleep_in_barrier()
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_over = 0; MPI_Test(&request, &is_over, MPI_STATUS_IGNORE), is_over == 0;) {
        std::this_thread::sleep_for(std::chrono::microseconds{200});
    }
}

// Rank 0 is one of the two senders. The other is its second thread, or else its partner.
template <bool in_threads>
long two_send_to_self(const Bench &bench, long steps)
{
    static const std::array comms{copy_of(MPI_COMM_SELF), copy_of(MPI_COMM_SELF)};
    long errors = 0;
    if (in_threads && bench.team.rank == 0) {
        auto other = std::async(std::launch::async, send_to_self, comms[1], steps);
        errors = send_to_self(comms[0], steps);
        errors += other.get();
    } else if (!in_threads && with_partner(bench)) {
        errors = send_to_self(comms[0], steps);
    }
    sleep_in_barrier();
    return errors;
}

constexpr std::array halo_size{64 << 10};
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

constexpr Kernel with_thread_multiple(Kernel kernel) noexcept
{
    kernel.uses_threads = true;
    return kernel;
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
    kernel("exchange", exchange, 1, halo_size),
    kernel("deep_queue", deep_queue, queue_depth),
    kernel("many_to_one", many_to_one, 1),
    with_thread_multiple(kernel("self_processes", two_send_to_self<false>, 2)),
    with_thread_multiple(kernel("self_threads", two_send_to_self<true>, 2)),
    in_pairs(kernel("rate_processes", rate_processes, burst), 1),
    in_pairs(kernel("rate_threads", rate_threads, burst), 2),
};

} // namespace

std::span<const Kernel> message_kernels() noexcept
{
    return kernels;
}

} // namespace nbx::bench
