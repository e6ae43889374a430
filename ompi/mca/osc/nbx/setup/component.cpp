// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/component.hpp"

#include "ompi/mca/osc/nbx/setup/lifetime.hpp"
#include "ompi/mca/osc/nbx/setup/selection.hpp"
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"
#include "opal/mca/common/nbx/config/environment.hpp"

namespace nbx::osc {
namespace {

constexpr int declined = -1;

RuntimeSettings settings_from(const nbx_parameters_t &parameters)
{
    RuntimeSettings settings = prepare_process(parameters.shared, nbx_world_size());
    settings.log = verbose_log;
    settings.preferences = {parameters.priority, list_or_any(parameters.tls), list_or_any(parameters.devices),
                            "osc", client_id};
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

    for (Engine *engine : engines_) {
        engine->stop();
        abandon_remaining_windows(*engine);
    }
}

void Component::read_remote_atomics()
{
    const Names choices{"auto", "network", "message"}; // in the order of RemoteAtomics
    const Variable typed{"osc_nbx_remote_atomics",
                         parameters_.remote_atomics != nullptr ? parameters_.remote_atomics : ""};
    const std::string value = join(items_of(lower_case(typed.value)), " ");
    if (const auto found = std::find(choices.begin(), choices.end(), value); found != choices.end()) {
        remote_atomics_ = static_cast<RemoteAtomics>(found - choices.begin());
    } else if (!value.empty() && !notice_) {
        notice_ = Reason{Cause::ignored_setting, "reading osc/nbx's parameters",
                         "it takes auto, network or message, so the default applies", typed.assignment(),
                         did_you_mean(nearest(value, choices))};
    }
}

void Component::read_defer_unlock(const Runtime &runtime)
{
    const auto obstacle = parameters_.defer_unlock ? obstacle_to_deferring(runtime) : std::nullopt;
    may_defer_unlocks_ = parameters_.defer_unlock && !obstacle;
    if (obstacle && !notice_) {
        notice_ = Reason{Cause::ignored_setting, "deferring unlocks", *obstacle, "osc_nbx_defer_unlock=1"};
    }
}

// A window of another component could let something out of the process unseen. So each query stops the
// deferring, and it goes on only if all of them have led to a window of ours.
void Component::count_unserved_windows(int change)
{
    const bool serves_all = (unserved_windows_ += change) == 0;
    if (has_engines_ && may_defer_unlocks_) {
        engines_.front()->deferred_unlock().is_allowed = serves_all;
    }
}

Component::Started &Component::start_once()
{
    std::call_once(start_flag_, [this] {
        read_remote_atomics();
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
        read_defer_unlock(**runtime);
        if ((*runtime)->notice()) {
            notice_ = (*runtime)->notice();
        }
        has_unreported_notice_ = notice_.has_value();
    });
    return *runtime_; // NOLINT(bugprone-unchecked-optional-access): set just above
}

int Component::query(const nbx_creation_t &call)
{
    count_unserved_windows(1);
    Comm comm{call.comm};
    const bool needs_one_host = call.flavor == MPI_WIN_FLAVOR_SHARED;
    if (const auto priority = earlier_priority(comm, needs_one_host)) {
        if (verbose_log.is_verbose()) {
            const Priority &own = (*start_once())->priority(client_id, nbx_comm_spans_hosts(comm.get()));
            verbose_log.remark(describe(Selection{std::nullopt, *priority, &own}));
        }
        return *priority;
    }
    if (const auto absence = modex_.find_absence(comm)) {
        report_absence(call, *absence);
        return declined;
    }
    Started &runtime = start_once();
    const Selection selection = agree(
        comm, runtime, {needs_one_host, has_unreported_notice_, comm.size() >= parameters_.host_table_ranks});
    if (selection.report) {
        report_decline(comm, call, *selection.report);
        return declined;
    }
    if (selection.unshared) {
        report_low_priority(comm, call, *selection.unshared, selection.priority);
    }
    if (selection.someone_has_notice) {
        pass_on_notices(comm);
    }
    if (verbose_log.is_verbose()) {
        verbose_log.remark(describe(selection));
    }
    return selection.priority;
}

bool Component::is_everywhere(const Comm &comm)
{
    // Across hosts a missing rank ends the job, so there is no need to wait for its modex entry here.
    return nbx_comm_spans_hosts(comm.get()) || !modex_.find_absence(comm);
}

void Component::pass_on_notices(Comm &comm)
{
    if (const auto report =
            comm.gather_errors(has_unreported_notice_.exchange(false) ? notice_ : std::nullopt)) {
        report_notice(comm, *report);
    }
}

Engine &Component::least_busy_engine()
{
    const auto load = [](Engine *engine) {
        const std::lock_guard locked{engine->worker()};
        // A later session may have raised the thread level.
        if (nbx_thread_multiple()) {
            engine->worker().expect_threads();
        }
        return engine->window_count();
    };
    // Deferred unlocks need all windows on one worker.
    std::vector<std::size_t> loads(may_defer_unlocks_ ? 1 : engines_.size());
    std::transform(engines_.begin(), engines_.begin() + std::ssize(loads), loads.begin(), load);
    return *engines_[std::min_element(loads.begin(), loads.end()) - loads.begin()];
}

int Component::create(const nbx_creation_t &call, std::unique_ptr<Window> &window)
{
    count_unserved_windows(-1);
    Comm comm{call.comm};
    auto outcome =
        create_window(comm, call, parameters_, remote_atomics_, **start_once(), least_busy_engine());
    if (const auto *report = std::get_if<ErrorReport>(&outcome)) {
        report_failure(comm, call, *report);
        return Status{report->reason}.error_class();
    }
    window = std::move(std::get<std::unique_ptr<Window>>(outcome));
    if (verbose_log.is_verbose()) {
        nbx_print(text("osc/nbx: rank ", comm.rank(), ": protocols of ", nbx_creating_call(call.flavor), ": ",
                       window->describe_protocols())
                      .c_str());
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
    totals.back() += (**runtime_)->wake_ups(); // NOLINT(bugprone-unchecked-optional-access): has engines
    return totals;
}

} // namespace nbx::osc
