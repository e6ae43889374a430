// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/component.hpp"

#include "ompi/mca/osc/nbx/start/agreement.hpp"
#include "ompi/mca/osc/nbx/start/creation.hpp"
#include "ompi/mca/osc/nbx/start/route_summary.hpp"
#include "ompi/mca/osc/nbx/window/lifetime.hpp"

namespace nbx::osc {
namespace {

constexpr int declined = -1;

void remark(const std::string &words)
{
    if (nbx_is_verbose()) {
        nbx_print(text("osc/nbx: rank ", static_cast<std::uint32_t>(nbx_own_name()), ": ", words).c_str());
    }
}

RuntimeSettings settings_from(const nbx_parameters_t &parameters)
{
    RuntimeSettings settings = prepare_process(parameters.shared);
    settings.remark = remark;
    settings.preferences = {parameters.priority, list_or_any(parameters.tls),
                            list_or_any(parameters.devices)};
    settings.local_pids = read_local_pids();
    return settings;
}

// Open MPI forgets a window whose MPI_Win_free has failed. Its memory must still be unregistered before UCX
// ends.
void abandon_remaining_windows(const Engine &engine) noexcept
try {
    for (Window *window : engine.open_windows()) {
        abandon(std::unique_ptr<Window>{window});
    }
} catch (const std::bad_alloc &) {
    nbx_print("osc/nbx: no memory to close the remaining windows");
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
    for (Engine *engine : engines_) {
        engine->stop();
        abandon_remaining_windows(*engine);
    }
}

Component::Started &Component::start_once()
{
    std::call_once(start_flag_, [this] {
        Started &runtime = runtime_.emplace(Runtime::acquire(settings_from(parameters_)));
        if (!runtime) {
            return;
        }
        for (const auto &worker : (*runtime)->workers()) {
            auto engine = std::make_shared<Engine>(*worker, parameters_);
            engines_.push_back(engine.get());
            (*runtime)->keep_to_the_end(std::move(engine));
        }
        has_engines_ = true;
        nbx_begin_serving();
        if ((*runtime)->notice()) {
            notice_ = (*runtime)->notice();
        }
        has_notice_to_tell_ = notice_.has_value();
    });
    return *runtime_; // NOLINT(bugprone-unchecked-optional-access): set just above
}

int Component::query(const nbx_creation_t &call)
{
    Comm comm{call.comm};
    const bool needs_one_host = call.flavor == MPI_WIN_FLAVOR_SHARED;
    if (const auto priority = earlier_priority(comm, needs_one_host)) {
        if (nbx_is_verbose()) {
            const Priority &own =
                (*start_once())->priority(Service::one_sided, nbx_comm_spans_hosts(comm.get()));
            remark(describe(Verdict{std::nullopt, *priority, &own}));
        }
        return *priority;
    }
    if (const auto absence = cards_.find_absence(comm)) {
        herald_.miss(call, *absence);
        return declined;
    }
    Started &runtime = start_once();
    const Verdict verdict = agree(comm, runtime, needs_one_host, has_notice_to_tell_);
    if (verdict.complaint) {
        herald_.decline(comm, call, *verdict.complaint);
        return declined;
    }
    if (verdict.unshared) {
        herald_.step_back(comm, call, *verdict.unshared, verdict.priority);
    }
    if (verdict.someone_has_notice) {
        pass_on_notices(comm);
    }
    if (nbx_is_verbose()) {
        remark(describe(verdict));
    }
    return verdict.priority;
}

bool Component::is_everywhere(const Comm &comm)
{
    // Across hosts a missing rank ends the job, so there is no need to wait for its card here.
    return nbx_comm_spans_hosts(comm.get()) || !cards_.find_absence(comm);
}

void Component::pass_on_notices(Comm &comm)
{
    if (const auto complaint =
            comm.gather_complaints(has_notice_to_tell_.exchange(false) ? notice_ : std::nullopt)) {
        herald_.warn(comm, *complaint);
    }
}

Engine &Component::least_busy_engine()
{
    const auto load = [](Engine *engine) {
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
        herald_.fail(comm, call, *complaint);
        return Status{complaint->reason}.error_class();
    }
    window = std::move(std::get<std::unique_ptr<Window>>(outcome));
    if (nbx_is_verbose()) {
        nbx_print(describe_routes(*window, comm, parameters_.shared.shortcuts).c_str());
    }
    return MPI_SUCCESS;
}

unsigned Component::progress() noexcept
{
    unsigned events = 0;
    if (has_engines_.load(std::memory_order_acquire)) {
        for (Engine *engine : engines_) {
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
    for (Engine *engine : engines_) {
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
