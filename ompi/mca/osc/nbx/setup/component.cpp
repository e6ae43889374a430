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

} // namespace

void Component::keep_notice(Reason notice, bool replaces_earlier)
{
    const std::lock_guard lock{notice_mutex_};
    if (!notice_ || replaces_earlier) {
        notice_ = std::move(notice);
        has_unreported_notice_ = true;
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
    } else if (!value.empty()) {
        keep_notice({Cause::ignored_setting, "reading osc/nbx's parameters",
                     "it takes auto, network or message, so the default applies", typed.assignment(),
                     did_you_mean(nearest(value, choices))});
    }
}

void Component::read_defer_unlock(const Runtime &runtime)
{
    const auto obstacle = parameters_.defer_unlock ? obstacle_to_deferring(runtime) : std::nullopt;
    may_defer_unlocks_ = parameters_.defer_unlock && !obstacle;
    if (obstacle) {
        keep_notice({Cause::ignored_setting, "deferring unlocks", *obstacle, "osc_nbx_defer_unlock=1"});
    }
}

// A window of another component could let something out of the process unseen. So each query stops the
// deferring, and it goes on only if all of them have led to a window of ours.
void Component::count_unserved_windows(int change)
{
    const bool serves_all = (unserved_windows_ += change) == 0;
    if (may_defer_unlocks_) {
        with_ucx_.first_engine().deferred_unlock().is_allowed = serves_all;
    }
}

void Component::begin_serving()
{
    std::call_once(serving_flag_, [this] {
        nbx_begin_serving();
        read_remote_atomics();
    });
}

Started &Component::start_with_ucx()
{
    Started &runtime =
        with_ucx_.start_once(parameters_, [this] { return Runtime::acquire(settings_from(parameters_)); });
    if (runtime) {
        begin_serving();
        std::call_once(ucx_flag_, [&] {
            read_defer_unlock(**runtime);
            if (const auto &notice = (*runtime)->notice()) {
                keep_notice(*notice, true);
            }
        });
    }
    return runtime;
}

Started &Component::start_shm_only()
{
    Started &runtime = shm_only_.start_once(parameters_, [this] {
        return Runtime::create_shm_only(settings_of_process(parameters_.shared, nbx_world_size()));
    });
    if (runtime) {
        begin_serving();
    }
    return runtime;
}

// Where UCX is in use anyway, a second runtime would only cost more.
bool Component::may_do_without_ucx(const Comm &comm) const
{
    return comm.is_shm_only() ||
           (comm.size() >= parameters_.shm_only_ranks && parameters_.shared.shortcuts &&
            !parameters_.defer_unlock && !has_selected_with_ucx_ && !nbx_pml_is_nbx() &&
            !nbx_has_accelerator() && !nbx_has_legacy_cuda() && !nbx_comm_spans_hosts(comm.get()));
}

Selection Component::select(Comm &comm, bool needs_one_host)
{
    const auto request = [&] {
        return SelectionRequest{needs_one_host, has_unreported_notice_,
                                comm.size() >= parameters_.host_table_ranks};
    };
    if (may_do_without_ucx(comm)) {
        Started *const with_ucx = comm.rank() == 0 ? &start_with_ucx() : nullptr;
        Started &shm_only = start_shm_only();
        if (auto selection = agree_without_ucx(comm, shm_only, with_ucx, parameters_.priority, request())) {
            return std::move(*selection);
        }
    }
    has_selected_with_ucx_ = true;
    Started &runtime = start_with_ucx();
    return agree(comm, runtime, request());
}

int Component::query(const nbx_creation_t &call)
{
    count_unserved_windows(1);
    Comm comm{call.comm};
    const bool needs_one_host = call.flavor == MPI_WIN_FLAVOR_SHARED;
    if (const auto priority = earlier_priority(comm, needs_one_host)) {
        if (verbose_log.is_verbose()) {
            const Priority *own =
                comm.is_shm_only()
                    ? nullptr
                    : &with_ucx_.runtime()->priority(client_id, nbx_comm_spans_hosts(comm.get()));
            verbose_log.remark(describe(Selection{std::nullopt, *priority, own}));
        }
        return *priority;
    }
    if (const auto absence = modex_.find_absence(comm)) {
        report_absence(call, *absence);
        return declined;
    }
    const Selection selection = select(comm, needs_one_host);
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
    std::unique_lock lock{notice_mutex_};
    const std::optional<Reason> notice = has_unreported_notice_.exchange(false) ? notice_ : std::nullopt;
    lock.unlock();
    if (const auto report = comm.gather_errors(notice)) {
        report_notice(comm, *report);
    }
}

int Component::create(const nbx_creation_t &call, std::unique_ptr<Window> &window)
{
    count_unserved_windows(-1);
    Comm comm{call.comm};
    const WorkerPool &pool = comm.is_shm_only() ? shm_only_ : with_ucx_;
    // Deferred unlocks need all windows on one worker.
    Engine &engine = may_defer_unlocks_ ? pool.first_engine() : pool.least_busy_engine();
    auto outcome = create_window(comm, call, parameters_, remote_atomics_, *pool.runtime(), engine);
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
    for (Engine *engine : Engine::running()) {
        events += engine->poll_and_complete_requests();
    }
    return events;
}

Totals Component::totals() const noexcept
{
    Totals totals = earlier_;
    for (Engine *engine : Engine::running()) {
        for (std::size_t index = 0; index < counter_names.size(); ++index) {
            totals[index] += engine->counters().at(index);
        }
    }
    for (const Runtime *runtime : {with_ucx_.runtime(), shm_only_.runtime()}) {
        totals.back() += runtime != nullptr ? runtime->wake_ups() : 0;
    }
    return totals;
}

} // namespace nbx::osc
