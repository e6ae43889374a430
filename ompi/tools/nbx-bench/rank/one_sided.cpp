// SPDX-License-Identifier: BSD-3-Clause
// The one-sided kernels. In those that imitate programs, every rank is origin and target at once.
#include "ompi/tools/nbx-bench/rank/kernel.hpp"

#include <algorithm>
#include <thread>

namespace nbx::bench {
namespace {

constexpr int side = 512;
constexpr int bins = 4096;

int draw(const Bench &bench, std::uint32_t limit) noexcept
{
    static std::uint64_t state = 0;
    state = state * 6364136223846793005U + 2 * static_cast<std::uint64_t>(bench.team.rank) + 1;
    return static_cast<int>(static_cast<std::uint32_t>(state >> 33U) % limit);
}

int another_rank(const Bench &bench) noexcept
{
    return (bench.team.rank + 1 + draw(bench, bench.team.size - 1)) % bench.team.size;
}

void put_ones(const Bench &bench, int words, int target, std::size_t word)
{
    MPI_Put(bench.ones, words, MPI_LONG, target, bench.at(target, word), words, MPI_LONG, bench.win());
}

void add_ones(const Bench &bench, int words, int target, std::size_t word)
{
    MPI_Accumulate(bench.ones, words, MPI_LONG, target, bench.at(target, word), words, MPI_LONG, MPI_SUM,
                   bench.win());
}

long put(const Bench &bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        put_ones(bench, bench.words, bench.partner, 0);
        MPI_Win_flush(bench.partner, bench.win());
    }
    return bench.words;
}

long get(const Bench &bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        MPI_Get(bench.fetched, bench.words, MPI_LONG, bench.partner, bench.at(bench.partner, 0), bench.words,
                MPI_LONG, bench.win());
        MPI_Win_flush(bench.partner, bench.win());
    }
    return bench.words;
}

long accumulate(const Bench &bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        add_ones(bench, bench.words, bench.partner, 0);
        MPI_Win_flush(bench.partner, bench.win());
    }
    return steps * bench.words;
}

// A threshold must suit latency and throughput alike: a put and a get with a flush each, and a burst of puts.
long mix(const Bench &bench, long steps)
{
    const int burst = std::min(8, static_cast<int>(max_words) / bench.words);
    for (long step = 0; step < steps; ++step) {
        put(bench, 1);
        get(bench, 1);
        for (int i = 0; i < burst; ++i) {
            put_ones(bench, bench.words, bench.partner, i * bench.words);
        }
        MPI_Win_flush(bench.partner, bench.win());
    }
    return burst * bench.words;
}

// Claims a slot with compare-and-swap, and counts a collision beside it.
long hash_table(const Bench &bench, long steps)
{
    const long empty = 0;
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        const std::size_t slot = 2 * draw(bench, max_words / 2);
        long found = 0;
        MPI_Compare_and_swap(bench.ones, &empty, &found, MPI_LONG, owner, bench.at(owner, slot), bench.win());
        MPI_Win_flush(owner, bench.win());
        if (found != empty) {
            add_ones(bench, 1, owner, slot + 1);
        }
    }
    return steps;
}

long histogram(const Bench &bench, long steps)
{
    constexpr int draws = 256;
    for (long step = 0; step < steps; ++step) {
        for (int i = 0; i < draws; ++i) {
            const int owner = draw(bench, bench.team.size);
            add_ones(bench, 1, owner, draw(bench, bins));
        }
        MPI_Win_flush_all(bench.win());
    }
    return steps * draws;
}

// As Global Arrays does: a new datatype for each patch.
long patches(const Bench &bench, long steps)
{
    constexpr int edge = 16;
    constexpr std::array whole{side, side};
    constexpr std::array part{edge, edge};
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        const std::array corner{draw(bench, side - edge), draw(bench, side - edge)};
        MPI_Datatype patch = MPI_DATATYPE_NULL;
        MPI_Type_create_subarray(2, whole.data(), part.data(), corner.data(), MPI_ORDER_C, MPI_LONG, &patch);
        MPI_Type_commit(&patch);
        MPI_Accumulate(bench.ones, edge * edge, MPI_LONG, owner, bench.at(owner, 0), 1, patch, MPI_SUM,
                       bench.win());
        MPI_Type_free(&patch);
        MPI_Win_flush_local(owner, bench.win());
    }
    return steps * edge * edge;
}

// As OpenCoarrays does: a lock around each access.
long lock_each(const Bench &bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, bench.win());
        add_ones(bench, 4, owner, draw(bench, bins));
        MPI_Win_unlock(owner, bench.win());
    }
    return steps * 4;
}

// The faces of a square grid: a row for the left neighbour, and a column for the right one.
class Faces : Immovable {
public:
    explicit Faces(int edge) : edge_{edge}
    {
        MPI_Type_vector(edge, 1, edge + 2, MPI_LONG, &column_);
        MPI_Type_commit(&column_);
    }
    ~Faces() { MPI_Type_free(&column_); }

    long words() const noexcept { return 2L * edge_; }

    void send(const Bench &bench) const
    {
        const int right = bench.team.right();
        put_ones(bench, edge_, bench.team.left(), 0);
        MPI_Put(bench.ones, edge_, MPI_LONG, right, bench.at(right, edge_), 1, column_, bench.win());
    }

private:
    int edge_;
    MPI_Datatype column_ = MPI_DATATYPE_NULL;
};

long halo_fence(const Bench &bench, long steps)
{
    const Faces faces{side};
    for (long step = 0; step < steps; ++step) {
        faces.send(bench);
        MPI_Win_fence(0, bench.win());
    }
    return faces.words();
}

long halo_pscw(const Bench &bench, long steps)
{
    const std::array sides{bench.team.left(), bench.team.right()};
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group neighbours = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, sides[0] == sides[1] ? 1 : 2, sides.data(), &neighbours);
    const Faces faces{side};
    for (long step = 0; step < steps; ++step) {
        MPI_Win_post(neighbours, 0, bench.win());
        MPI_Win_start(neighbours, 0, bench.win());
        faces.send(bench);
        MPI_Win_complete(bench.win());
        MPI_Win_wait(bench.win());
    }
    MPI_Group_free(&neighbours);
    MPI_Group_free(&world);
    return faces.words();
}

// Makes a window, clears it, lets `use` work on it and frees it. `use` ends with all accesses complete, and
// returns what the sum of all ranks' memory should have gained by this rank.
template <typename Use>
long in_new_windows(const Bench &bench, long steps, Use use)
{
    constexpr std::size_t words = 8192;
    long missing = 0;
    for (long step = 0; step < steps; ++step) {
        const Window window{bench.team, bench.window->flavour(), words};
        Bench brief = bench;
        brief.window = &window;
        std::fill(window.memory().begin(), window.memory().end(), 0);
        missing += use(brief);
        for (const long word : window.memory()) {
            missing -= word;
        }
    }
    return sum_over_ranks(missing) != 0 ? 1 : 0;
}

long new_window_halo(const Bench &bench, long steps)
{
    const Faces faces{64};
    return in_new_windows(bench, steps, [&](const Bench &brief) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, brief.win());
        for (int exchange = 0; exchange < 10; ++exchange) {
            faces.send(brief);
            MPI_Win_fence(0, brief.win());
        }
        return faces.words();
    });
}

long new_window_locks(const Bench &bench, long steps)
{
    return in_new_windows(bench, steps, [](const Bench &brief) {
        MPI_Barrier(MPI_COMM_WORLD);
        const long added = lock_each(brief, 50);
        MPI_Barrier(MPI_COMM_WORLD);
        // This orders the others' updates before our loads.
        MPI_Win_lock(MPI_LOCK_SHARED, brief.team.rank, 0, brief.win());
        MPI_Win_unlock(brief.team.rank, brief.win());
        return added;
    });
}

long two_threads(const Bench &bench, long steps)
{
    const auto draw_tickets = [&] {
        for (long step = 0; step < steps; ++step) {
            long ticket = 0;
            MPI_Fetch_and_op(bench.ones, &ticket, MPI_LONG, bench.partner, bench.at(bench.partner, 0),
                             MPI_SUM, bench.win());
            MPI_Win_flush(bench.partner, bench.win());
        }
    };
    std::thread other{draw_tickets};
    draw_tickets();
    other.join();
    return 2 * steps;
}

constexpr std::array sweep{8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20};

constexpr std::array kernels{
    Kernel{"put", put, Setting::one_origin, Result::stored, sweep},
    Kernel{"get", get, Setting::one_origin, Result::fetched, sweep},
    Kernel{"accumulate", accumulate, Setting::one_origin, Result::added, sweep},
    Kernel{"hash_table", hash_table, Setting::lock_all, Result::added},
    Kernel{"histogram", histogram, Setting::lock_all, Result::added},
    Kernel{"patches", patches, Setting::lock_all, Result::added},
    Kernel{"lock_each", lock_each, Setting::own_epochs, Result::added},
    Kernel{"halo_pscw", halo_pscw, Setting::own_epochs, Result::stored},
    Kernel{"halo_fence", halo_fence, Setting::fence, Result::stored},
    Kernel{"new_window_halo", new_window_halo, Setting::own_epochs, Result::errors},
    Kernel{"new_window_locks", new_window_locks, Setting::own_epochs, Result::errors},
    Kernel{.name = "two_threads",
           .run = two_threads,
           .setting = Setting::one_origin,
           .result = Result::added,
           .uses_threads = true},
    Kernel{.name = "mix",
           .run = mix,
           .setting = Setting::one_origin,
           .result = Result::stored,
           .is_for_tuning = true},
};

} // namespace

std::span<const Kernel> one_sided_kernels() noexcept
{
    return kernels;
}

} // namespace nbx::bench
