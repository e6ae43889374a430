// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine/stall_watch.hpp"

namespace nbx::pml {
namespace {

using namespace std::chrono_literals;

// What a thread has been doing in Open MPI's progress.
struct Polling {
    std::uint64_t polls = 0;
    std::uint64_t polls_at_start = 0;
    std::uint64_t completions = 0;
    StallWatch::Clock::time_point last_check{};
    StallWatch::Timer timer{};
};
constinit thread_local Polling polling;

// A program that tests a request now and then, between other work, is not waiting.
bool is_waiting_in(std::string_view call, std::uint64_t polls, std::chrono::seconds time) noexcept
{
    constexpr std::uint64_t min_polls_per_second = 10'000;
    const bool returns_at_once =
        call.empty() || call.starts_with("MPI_Test") || call.starts_with("MPI_Request_");
    return !returns_at_once || polls / time.count() >= min_polls_per_second;
}

} // namespace

bool StallWatch::has_expired(Timer &timer, Clock::time_point now) const noexcept
{
    if (timer.start == Clock::time_point{}) {
        timer.start = now;
    }
    return limit_ > 0s && now - timer.start >= limit_;
}

void StallWatch::check_blocking(Timer &timer, const Operation &operation)
{
    polling.last_check = {}; // the thread's polls belong to this wait
    const auto now = Clock::now();
    if (timer.stall) {
        look_for_cycle(*timer.stall, now);
    } else if (has_expired(timer, now)) {
        report(timer, current_mpi_call(), describe_blocking(loops_, budget_, operation), now);
    }
}

void StallWatch::check_idle_poll()
{
    constexpr unsigned polls_between_checks = 32;
    if (++polling.polls % polls_between_checks == 0) [[unlikely]] {
        check_requests();
    }
}

// The wait counts as the same one while the thread keeps polling and no request completes.
[[gnu::noinline]] void StallWatch::check_requests()
{
    constexpr auto max_pause = 2s;
    const auto now = Clock::now();
    std::uint64_t completions = 0;
    for (const ProgressLoop &loop : loops_) {
        completions += loop.completions();
    }
    const bool has_paused = now - std::exchange(polling.last_check, now) > max_pause;
    Timer &timer = polling.timer;
    if (std::exchange(polling.completions, completions) != completions || has_paused) {
        timer = {now};
        polling.polls_at_start = polling.polls;
    } else if (timer.stall) {
        look_for_cycle(*timer.stall, now);
    } else if (has_expired(timer, now)) {
        const std::string call = current_mpi_call();
        const bool waits = is_waiting_in(call, polling.polls - polling.polls_at_start, limit_);
        polling.polls_at_start = polling.polls;
        report(timer, call, waits ? describe_requests(loops_, budget_, call) : StallReport{}, now);
    }
}

void StallWatch::report(Timer &timer, std::string call, const StallReport &report, Clock::time_point now)
{
    if (report.awaited.empty()) {
        timer.start = now;
        return;
    }
    if (call.empty()) {
        call = "an MPI call";
    }
    print(text(call, " has waited ", limit_.count(), " s for ", report.awaited));
    Stall &stall =
        timer.stall.emplace(Stall{{nbx_own_name(), {}}, report.peer ? look_up_(*report.peer) : nullptr});
    call.copy(stall.self.call.data(), stall.self.call.size());
    // These came before the stall, so what they say may be out of date.
    const std::lock_guard locked{loops_.front().worker()};
    loops_.front().engine().take_stall_probes();
}

// A program that waits long in each of its steps says so once.
void StallWatch::print(const std::string &words)
{
    const std::lock_guard lock{mutex_};
    if (std::exchange(last_printed_, words) != words) {
        nbx_print(text("pml/nbx: rank ", nbx_rank_in_job(nbx_own_name()), ": ", words).c_str());
    }
}

void StallWatch::look_for_cycle(Stall &stall, Clock::time_point now)
{
    if (stall.awaited == nullptr || stall.has_found_cycle) {
        return;
    }
    MessageEngine &engine = loops_.front().engine();
    const std::lock_guard locked{engine.worker()};
    std::vector<MessageEngine::StallProbe> probes = engine.take_stall_probes();
    // The others may stall later than we did, so we try again.
    if (now >= stall.next_probe) {
        stall.probe_gap = std::clamp<Clock::duration>(2 * stall.probe_gap, 250ms, limit_);
        stall.next_probe = now + stall.probe_gap;
        probes.emplace_back();
    }
    const nbx_process_name_t self = stall.self.process;
    for (MessageEngine::StallProbe &probe : probes) {
        const auto is_self = [&](const wire::Waiter &waiter) { return waiter.process == self; };
        if (!probe.empty() && is_self(probe.front())) {
            stall.has_found_cycle = true;
            print("the waits form a cycle: " + describe_cycle(probe));
            return;
        }
        if ((probe.empty() || probe.front().process < self) && probe.size() < wire::max_waiters &&
            std::none_of(probe.begin(), probe.end(), is_self)) {
            probe.push_back(stall.self);
            engine.connection_to(*stall.awaited, 0).send_stall_probe(probe);
        }
    }
}

} // namespace nbx::pml
