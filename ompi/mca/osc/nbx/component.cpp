// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/component.hpp"

#include "ompi/mca/osc/nbx/start/agreement.hpp"
#include "ompi/mca/osc/nbx/start/creation.hpp"
#include "ompi/mca/osc/nbx/start/route_summary.hpp"

#include <sched.h>

namespace nbx::osc {
namespace {

constexpr int declined = -1;

// A worker costs memory and descriptors, and more than one helps only threads that run at once.
unsigned worker_count(const nbx_parameters_t &parameters) noexcept
{
    constexpr int most_by_default = 4;
    constexpr int most = 64;
    if (parameters.workers > 0) {
        return std::min(parameters.workers, most);
    }
    cpu_set_t cores;
    if (!nbx_thread_multiple() || sched_getaffinity(0, sizeof cores, &cores) != 0) {
        return 1;
    }
    return std::clamp(CPU_COUNT(&cores), 1, most_by_default);
}

} // namespace

Component::~Component()
{
    try {
        if (parameters_.report && has_engines_) {
            nbx_print(summary().c_str());
        }
    } catch (const std::bad_alloc &) {
        nbx_print("osc/nbx: no memory for the report");
    }
    // UCX may still call back into an abandoned window, and from there into its engine.
    for (auto &engine : engines_) {
        engine->stop();
    }
    runtime_.reset();
}

Component::Started &Component::start_once()
{
    std::call_once(start_flag_, [this] {
        if (parameters_.opal_mem_hooks) {
            nbx_forward_memory_releases();
        }
        Started &runtime =
            runtime_.emplace(Runtime::acquire({nbx_own_name(), nbx_host_name(), worker_count(parameters_),
                                               parameters_.shortcuts, parameters_.helper}));
        if (runtime) {
            for (const auto &worker : (*runtime)->workers()) {
                engines_.push_back(std::make_unique<Engine>(*worker, parameters_));
            }
            has_engines_ = true;
            nbx_begin_serving();
        }
    });
    return *runtime_; // NOLINT(bugprone-unchecked-optional-access): set just above
}

int Component::query(const nbx_creation_t &call)
{
    Comm comm{call.comm};
    if (const auto absence = cards_.find_absence(comm)) {
        decline(absence->complaint, absence->ours_to_tell);
        if (!absence->known_to_all) {
            nbx_abort_job(call.comm);
        }
        return declined;
    }
    const Verdict verdict =
        agree(comm, start_once(), call.flavor == MPI_WIN_FLAVOR_SHARED, parameters_.priority);
    if (const auto *complaint = std::get_if<Complaint>(&verdict)) {
        decline(*complaint, comm.rank() == 0);
        return declined;
    }
    const auto &priority = std::get<Priority>(verdict);
    if (nbx_is_verbose()) {
        nbx_print(text("osc/nbx: priority ", priority.value, ": ", priority.basis).c_str());
    }
    return priority.value;
}

void Component::decline(const Complaint &complaint, bool ours_to_tell)
{
    if (ours_to_tell && !has_told_.exchange(true)) {
        nbx_print(("osc/nbx cannot serve this window. On " + describe(complaint)).c_str());
    }
}

Engine &Component::least_busy_engine()
{
    const auto load = [](const std::unique_ptr<Engine> &engine) {
        const std::lock_guard owner{engine->worker().ownership()};
        // A later session may have raised the thread level.
        if (nbx_thread_multiple()) {
            engine->worker().ownership().expect_threads();
        }
        return engine->window_count();
    };
    std::vector<std::size_t> loads(engines_.size());
    std::transform(engines_.begin(), engines_.end(), loads.begin(), load);
    return *engines_[std::min_element(loads.begin(), loads.end()) - loads.begin()];
}

int Component::create(const nbx_creation_t &call, std::unique_ptr<Window> &window)
{
    Comm comm{call.comm};
    auto outcome = create_window(comm, call, parameters_, **start_once(), least_busy_engine());
    if (const auto *complaint = std::get_if<Complaint>(&outcome)) {
        if (comm.rank() == 0) {
            nbx_print(("osc/nbx cannot make this window. On " + describe(*complaint)).c_str());
        }
        return Status{complaint->reason}.error_class();
    }
    window = std::move(std::get<std::unique_ptr<Window>>(outcome));
    if (nbx_is_verbose()) {
        nbx_print(describe_routes(*window, comm, parameters_.shortcuts).c_str());
    }
    return MPI_SUCCESS;
}

unsigned Component::progress() noexcept
{
    unsigned events = 0;
    if (has_engines_.load(std::memory_order_acquire)) {
        for (const auto &engine : engines_) {
            events += engine->poll_and_complete_requests();
        }
    }
    return events;
}

Totals Component::totals() const noexcept
{
    Totals totals = earlier_;
    if (!has_engines_.load(std::memory_order_acquire)) {
        return totals;
    }
    for (const auto &engine : engines_) {
        for (std::size_t index = 0; index < counter_names.size(); ++index) {
            totals[index] += engine->counters().at(index);
        }
    }
    totals.back() +=
        (**runtime_)->helper_wake_ups(); // NOLINT(bugprone-unchecked-optional-access): has engines
    return totals;
}

std::string Component::summary() const
{
    std::string line = text("osc/nbx rank ", static_cast<std::uint32_t>(nbx_own_name()), ":");
    const Totals values = totals();
    for (std::size_t index = 0; index < values.size(); ++index) {
        line += text(" ", name_of_total(index), "=", values[index]);
    }
    return line;
}

} // namespace nbx::osc
