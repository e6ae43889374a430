// SPDX-License-Identifier: BSD-3-Clause
// The tools of one process, and the glue's way into them.
#include "ompi/mca/osc/nbx/check/hooks.h"

#include "ompi/mca/osc/nbx/check/analysis.hpp"
#include "ompi/mca/osc/nbx/check/profile/profiled_window.hpp"
#include "ompi/mca/osc/nbx/check/race/checked_window.hpp"
#include "ompi/mca/osc/nbx/check/race/messages.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/window/window.hpp"

using namespace nbx;
using namespace nbx::osc;
using namespace nbx::osc::check;

struct nbx_observed {
    explicit nbx_observed(nbx_idle_flushes_t &flushes) noexcept : idle{flushes} {}

    void note_idleness() noexcept
    {
        if (!has_threads) {
            idle.flush_all.is_idle = !checked && profiled->is_idle(NBX_CALL_FLUSH_ALL);
            idle.flush_local_all.is_idle = (!checked || checked->is_locally_complete()) &&
                                           (!profiled || profiled->is_idle(NBX_CALL_FLUSH_LOCAL_ALL));
        }
    }

    nbx_idle_flushes_t &idle;
    bool has_threads = nbx_thread_multiple();
    std::optional<CheckedWindow> checked;
    std::optional<ProfiledWindow> profiled;
};

namespace {

void complain(const Settings &settings, const Reason &reason)
{
    nbx_print(text("osc/nbx: rank ", nbx_rank_in_job(nbx_own_name()), " cannot take part in ",
                   settings.checks ? "osc_nbx_check" : "osc_nbx_profile", ": ", reason.step, ": ",
                   reason.words)
                  .c_str());
}

class Tools : Immovable {
public:
    explicit Tools(Settings settings) : settings_{std::move(settings)} {}

    void open();
    void start();
    void finish();

    nbx_observed *observe(Window &window, nbx_idle_flushes_t &idle);
    void forget(nbx_observed *observed);

    // The modex may not be over when the tools start, so this connects on first use.
    Recorder &recorder();
    Messages &messages()
    {
        recorder();
        return *messages_;
    }

private:
    void send_profile();

    Settings settings_;
    std::chrono::steady_clock::time_point started_;
    std::unique_ptr<Analysis> analysis_;
    Places places_;
    std::once_flag connected_;
    std::optional<Recorder> recorder_;
    std::optional<Messages> messages_;
    std::mutex mutex_; // for the two below
    Profile profile_;
    std::map<const nbx_observed *, std::unique_ptr<nbx_observed>> windows_;
};

void Tools::open()
{
    if (nbx_rank_in_job(nbx_own_name()) != 0) {
        return;
    }
    if (auto analysis = Analysis::open(settings_)) {
        analysis_ = std::move(*analysis);
    } else {
        complain(settings_, analysis.reason());
    }
}

void Tools::start()
{
    started_ = std::chrono::steady_clock::now();
    if (analysis_ != nullptr) {
        analysis_->start();
    }
}

// A run that was not checked must not pass for a clean one.
Recorder &Tools::recorder()
{
    std::call_once(connected_, [&] {
        auto link = connect_to_analysis();
        if (!link) {
            complain(settings_, link.reason());
        }
        if (!link && settings_.aborts) {
            nbx_end_job();
        }
        recorder_.emplace(link ? std::optional{std::move(*link)} : std::nullopt, places_);
        messages_.emplace(*recorder_);
        Recording{*recorder_}.journal().settle(); // the detector waits for a first word from every rank
    });
    return *recorder_;
}

nbx_observed *Tools::observe(Window &window, nbx_idle_flushes_t &idle)
{
    auto observed = std::make_unique<nbx_observed>(idle);
    if (settings_.checks) {
        observed->checked.emplace(recorder(), window);
    }
    if (!settings_.profile.empty()) {
        observed->profiled.emplace(window, places_.of_this_call());
    }
    const std::lock_guard lock{mutex_};
    nbx_observed *handle = observed.get();
    windows_.emplace(handle, std::move(observed));
    return handle;
}

void Tools::forget(nbx_observed *observed)
{
    const std::lock_guard lock{mutex_};
    if (observed->profiled) {
        observed->profiled->add_count(NBX_CALL_FLUSH_ALL, observed->idle.flush_all.count);
        observed->profiled->add_count(NBX_CALL_FLUSH_LOCAL_ALL, observed->idle.flush_local_all.count);
        observed->profiled->add_to(profile_);
    }
    windows_.erase(observed);
}

void Tools::finish()
{
    profile_.nanoseconds = std::chrono::nanoseconds{std::chrono::steady_clock::now() - started_}.count();
    if (settings_.checks) {
        Recording{recorder()}.journal().close(settings_.profile.empty() ? Blob{} : profile_.pack());
    } else {
        send_profile();
    }
    if (analysis_ != nullptr && analysis_->finish()) {
        nbx_end_job();
    }
}

void Tools::send_profile()
{
    if (auto link = connect_to_analysis()) {
        link->ask(Topic::profile, profile_.pack());
    } else {
        complain(settings_, link.reason());
    }
}

// Not a static object, for the same reason as the component.
Tools *tools = nullptr;

// The border to C. A tool that has lost an event would report nonsense, so a failure ends the job.
template <typename Body>
auto at_border(Body body) noexcept
{
    try {
        return body();
    } catch (const std::exception &error) {
        nbx_print("osc/nbx: osc_nbx_check or osc_nbx_profile has failed:");
        nbx_print(error.what());
        nbx_end_job();
        std::abort();
    }
}

// Open MPI may still send messages when it has finalized osc.
template <typename Body>
void with_messages(Body body) noexcept
{
    if (tools != nullptr) {
        at_border([&] { body(tools->messages()); });
    }
}

} // namespace

bool nbx_tools_open(const nbx_tool_parameters_t *parameters)
{
    // A later Session could not replace the collector's address in the modex.
    static bool has_run = false;
    return !std::exchange(has_run, true) && at_border([&] {
        tools = new Tools{{parameters->check || parameters->check_abort, parameters->check_abort,
                           parameters->profile != nullptr ? parameters->profile : ""}};
        tools->open();
        return true;
    });
}

void nbx_tools_start(void)
{
    at_border([] { tools->start(); });
}

void nbx_tools_finish(void)
{
    at_border([] {
        const std::unique_ptr<Tools> finishing{std::exchange(tools, nullptr)};
        finishing->finish();
    });
}

nbx_observed_t *nbx_observe(nbx_window_t *window, nbx_idle_flushes_t *idle)
{
    return at_border([&] { return tools->observe(Window::from(window), *idle); });
}

int nbx_observe_access(nbx_observed_t *window, const nbx_access_call_t *call, nbx_operation_t *operation)
{
    const auto checked = [&] {
        return window->checked ? window->checked->access(*call, *operation) : call->perform(call);
    };
    const int error =
        at_border([&] { return window->profiled ? window->profiled->access(*call, checked) : checked(); });
    window->note_idleness();
    return error;
}

int nbx_observe_sync(nbx_observed_t *window, const nbx_sync_call_t *call)
{
    const auto checked = [&] {
        return window->checked ? window->checked->synchronise(*call) : call->perform(call);
    };
    return at_border([&] {
        if (call->call == NBX_CALL_FREE && window->profiled) {
            window->profiled->note_name();
        }
        const int error = window->profiled ? window->profiled->synchronise(*call, checked) : checked();
        if (call->call == NBX_CALL_FREE && error == MPI_SUCCESS) {
            tools->forget(window);
        } else {
            window->note_idleness();
        }
        return error;
    });
}

void nbx_observe_attach(nbx_observed_t *window, const void *base, size_t size)
{
    if (window->checked) {
        at_border([&] { window->checked->attach(base, size); });
    }
}

void nbx_observe_detach(nbx_observed_t *window, const void *base)
{
    if (window->checked) {
        at_border([&] { window->checked->detach(base); });
    }
}

void nbx_observe_shared_query(nbx_observed_t *window, int rank)
{
    if (window->checked) {
        at_border([&] { window->checked->share_memory_of(rank); });
    }
}

void nbx_observe_completion(const nbx_operation_t *operation)
{
    at_border([&] { CheckedWindow::complete_request(tools->recorder(), *operation); });
}

void nbx_observe_send(const nbx_message_t *message)
{
    with_messages([&](Messages &messages) { messages.send(*message); });
}

void nbx_observe_synchronous_end(nbx_process_name_t receiver)
{
    with_messages([&](Messages &messages) { messages.end_synchronous_send(receiver); });
}

void nbx_observe_cancelled_send(void)
{
    with_messages([&](Messages &messages) { messages.cancel_send(); });
}

uint64_t nbx_observe_posting(const nbx_message_t *wanted, bool from_any, ompi_communicator_t *comm)
{
    std::uint64_t posting = 0;
    with_messages([&](Messages &messages) { posting = messages.post(*wanted, from_any, comm); });
    return posting;
}

ompi_communicator_t *nbx_communicator_of_posting(uint64_t posting)
{
    ompi_communicator_t *comm = nullptr;
    with_messages([&](Messages &messages) { comm = messages.communicator_of(posting); });
    return comm;
}

void nbx_observe_match(uint64_t posting, const nbx_message_t *message)
{
    with_messages([&](Messages &messages) { messages.match(posting, message); });
}

void nbx_observe_probe(const nbx_message_t *message, bool takes_message)
{
    with_messages([&](Messages &messages) { messages.probe(*message, takes_message); });
}
