// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/sampler.hpp"

#include "ompi/tools/nbx-bench/rank/answer.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <numeric>

namespace nbx::bench {
namespace {

// One sample of a kernel: its epoch, and the batches in it.
class Batches : Immovable {
public:
    Batches(const Kernel &kernel, const Bench &bench) : kernel_{kernel}, bench_{bench}
    {
        if (locks_all()) {
            MPI_Win_lock_all(0, bench.win());
        } else if (kernel.setting == Setting::fence) {
            MPI_Win_fence(MPI_MODE_NOPRECEDE, bench.win());
        }
    }

    // Ends the epoch, and returns what the kernel has made of its result on this rank.
    long finish() const
    {
        if (locks_all()) {
            MPI_Win_unlock_all(bench_.win());
        } else if (kernel_.setting == Setting::fence) {
            MPI_Win_fence(MPI_MODE_NOSUCCEED, bench_.win());
        }
        return result_;
    }

    // Ranks that share a core may run one after the other, and hosts have different clocks. But the rank that
    // starts first also sees the last one end.
    double time(long steps)
    {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = seconds_now();
        if (kernel_.setting != Setting::one_origin || bench_.team.rank == 0) {
            const bool adds_up = kernel_.result == Result::added || kernel_.result == Result::errors;
            result_ = kernel_.run(bench_, steps) + (adds_up ? result_ : 0);
        }
        if (kernel_.setting == Setting::lock_all) {
            MPI_Win_flush_all(bench_.win());
        }
        MPI_Barrier(MPI_COMM_WORLD);
        double seconds = seconds_now() - start;
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        return seconds;
    }

    // Where cores are shared, a batch must be much longer than a time slice.
    double wanted_seconds() const noexcept
    {
        return bench_.team.shares_cores || kernel_.uses_threads || kernel_.in_pairs ? 0.025 : 0.004;
    }

    long calibrate()
    {
        long steps = 1;
        double seconds = 0;
        while ((seconds = time(steps)) < wanted_seconds() / 4) {
            steps *= 4;
        }
        return rescaled(steps, seconds);
    }

    long rescaled(long steps, double seconds) const noexcept
    {
        return 1 + static_cast<long>(static_cast<double>(steps) * std::min(wanted_seconds() / seconds, 4.0));
    }

private:
    bool locks_all() const noexcept
    {
        return kernel_.setting == Setting::one_origin || kernel_.setting == Setting::lock_all;
    }

    const Kernel &kernel_;
    const Bench &bench_;
    long result_ = 0;
};

// How much of each rank's memory the kernel may touch.
std::size_t words_in_use(const Kernel &kernel, const Bench &bench) noexcept
{
    return kernel.sizes.empty() ? max_words : bench.words;
}

void prepare(const Kernel &kernel, const Bench &bench)
{
    if (kernel.result != Result::errors) {
        bench.window->refill(words_in_use(kernel, bench), kernel.result == Result::fetched ? 1 : 0);
        std::fill_n(bench.fetched, bench.words, 0);
    }
}

// Collective. The sum over the ranks is 0 if all is well.
long discrepancy(const Kernel &kernel, const Bench &bench, long result)
{
    switch (kernel.result) {
    case Result::errors: return result;
    case Result::fetched: return result - std::accumulate(bench.fetched, bench.fetched + bench.words, 0L);
    default: return result - bench.window->refill(words_in_use(kernel, bench), 0);
    }
}

} // namespace

Sampler::Sampler(const Team &team) : team_{team}
{
    std::fill_n(ones_.get(), max_words, 1);
    std::fill_n(fetched_.get(), max_words, 0);
}

const Window *Sampler::window_of(Flavour flavour)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const Window &window = windows_.try_emplace(flavour, team_, flavour, max_words).first->second;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    return on_any_rank(!window.is_open()) ? nullptr : &window;
}

std::string Sampler::sample(std::string_view group, std::string_view name, int bytes, int partner)
{
    const auto *flavour = std::find(flavour_names.begin(), flavour_names.end(), group);
    const auto kernels = flavour == flavour_names.end() ? message_kernels() : one_sided_kernels();
    const auto kernel =
        std::find_if(kernels.begin(), kernels.end(), [&](const Kernel &one) { return one.name == name; });
    if (kernel == kernels.end()) {
        return unsupported("this nbx-bench has no such kernel");
    }
    const int words = std::clamp<int>(bytes / static_cast<int>(sizeof(long)), 1, max_words);
    Bench bench{team_, nullptr, ones_.get(), fetched_.get(), partner, words};
    if (flavour != flavour_names.end()) {
        bench.window = window_of(static_cast<Flavour>(flavour - flavour_names.begin()));
        if (bench.window == nullptr) {
            return unsupported("it refuses the window");
        }
    }
    return time_and_check(*kernel, bench);
}

std::string Sampler::time_and_check(const Kernel &kernel, const Bench &bench)
{
    long &steps = steps_[{&kernel, bench.window, bench.words, bench.partner}];
    prepare(kernel, bench);
    Batches batches{kernel, bench};
    batches.time(1 + steps / 4); // connects the ranks, and warms the caches that the other jobs have used
    if (steps == 0) {
        steps = batches.calibrate();
    }
    const double seconds = batches.time(steps);
    const long operations = steps * kernel.operations * (kernel.in_pairs ? team_.size / 2 : 1);
    steps = batches.rescaled(steps, seconds);
    if (const long off = sum_over_ranks(discrepancy(kernel, bench, batches.finish())); off != 0) {
        return wrong(kernel.result == Result::errors ? "data arrived wrong"
                                                     : text("the sum of the data is off by ", -off));
    }
    return ok(text(1e9 * seconds / static_cast<double>(operations)));
}

} // namespace nbx::bench
