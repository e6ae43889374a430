// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/setup/component.hpp"

#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/setup/modex.hpp"

namespace nbx::pml {
namespace {

RuntimeSettings settings_from(const nbx_pml_parameters_t &parameters)
{
    RuntimeSettings settings = prepare_process(parameters.shared, nbx_job_size());
    settings.log = verbose_log;
    settings.preferences = {parameters.priority, list_or_any(parameters.tls), "any", "pml", client_id};
    settings.preferences.uses_rendezvous = true;
    settings.has_unknown_local_peers = nbx_local_peer_count() != 0;
    return settings;
}

Result<const Peer *> find_or_add_peer(Runtime &runtime, nbx_process_name_t process)
{
    if (const Peer *known = runtime.find_peer(process)) {
        return known;
    }
    auto entry = read_modex_entry(process);
    if (!entry) {
        return entry.reason();
    }
    if (auto &address = entry->address) {
        return &runtime.add_peer(std::move(*address));
    }
    const auto report = merge_rank_errors(std::span{&entry->rank_error, 1});
    return report ? report->reason
                  : Reason{Cause::wire_mismatch, "meeting another process", "its modex entry is malformed"};
}

// Ends the job if that rank of it has published no address.
PeerAddress address_of_rank(std::uint32_t rank)
{
    auto entry = read_modex_entry(process_in_own_job(rank));
    if (!entry) {
        end_job_at_start(report_about(process_in_own_job(rank), entry.reason()));
    }
    auto &address = entry->address;
    if (!address) {
        end_job_with_rank_errors();
    }
    return std::move(*address);
}

MessageEngine &add_engine(Runtime &runtime, const Thresholds &thresholds)
{
    auto engine = std::make_shared<MessageEngine>(
        *runtime.workers().front(), thresholds,
        [&runtime](nbx_process_name_t process) { return find_or_add_peer(runtime, process); });
    runtime.keep_to_the_end(engine);
    return *engine;
}

} // namespace

Result<std::unique_ptr<Component>> Component::start(const nbx_pml_parameters_t &parameters)
{
    verbose_log.set_level(nbx_pml_verbosity());
    auto runtime = Runtime::acquire(settings_from(parameters));
    std::unique_ptr<Component> component;
    if (runtime) {
        component = std::make_unique<Component>(*runtime, parameters);
        const std::lock_guard locked{component->progress_loop_.worker()};
        if (auto failure = component->engine_.start((*runtime)->heap())) {
            runtime = *failure;
        }
    }
    if (auto failure = publish_modex_entry(runtime)) {
        return *failure;
    }
    if (!runtime) {
        return runtime.reason();
    }
    return component;
}

Component::Component(std::shared_ptr<Runtime> runtime, const nbx_pml_parameters_t &parameters)
    : runtime_{std::move(runtime)}, engine_{add_engine(*runtime_, parameters.thresholds)},
      progress_loop_{engine_, parameters.progress_iterations}
{
    const std::lock_guard locked{progress_loop_.worker()};
    if (nbx_job_size() > nbx_local_peer_count() + 1 || !parameters.shared.shortcuts) {
        engine_.depend_on_ucx();
    }
}

Component::~Component()
{
    const std::lock_guard locked{progress_loop_.worker()};
    finish_sending();
    engine_.stop();
}

// MPI_Finalize has waited for all ranks by now, but MPI_Session_finalize has not, so messages may still be
// queued here. Their receiver may have left already, hence the deadline.
void Component::finish_sending() noexcept
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
    spin_until([&] {
        engine_.worker().poll();
        return !engine_.has_unsent() || engine_.worker().failure() ||
               std::chrono::steady_clock::now() > deadline;
    });
}

// In a small job every rank reads every modex entry, so that none starts the program if one cannot. That is
// too slow for a large job. There a rank reads rank 0's entry, which shows quickly if the job has another
// pml, and the next rank's, so that each entry is checked by someone.
void Component::verify_job()
{
    constexpr std::uint32_t max_small_job = 128;
    const std::uint32_t size = nbx_job_size();
    const std::uint32_t first_ranks = size <= max_small_job && nbx_modex_is_complete() ? size : 1;
    const std::uint32_t next_rank = (nbx_rank_in_job(nbx_own_name()) + 1) % size;
    if (size > 1) {
        for (std::uint32_t rank = 0; rank < first_ranks; ++rank) {
            address_of_rank(rank);
        }
        const Peer &peer = runtime_->add_peer(address_of_rank(next_rank));
        if (auto unreachable = runtime_->probe(peer, static_cast<int>(next_rank))) {
            end_job_at_start(report_about(nbx_own_name(), std::move(*unreachable)));
        }
        if (peer.why_not_local != nullptr) {
            report_notice(Runtime::explain_unshared(peer, static_cast<int>(next_rank)));
        }
    }
    verbose_log.remark(text("priority ", priority().value, ": ", priority().basis));
}

bool Component::verify_unknown_peer(nbx_process_name_t process)
{
    const auto peer = find_or_add_peer(*runtime_, process);
    if (!peer) {
        report_unreachable(report_about(process, peer.reason()));
        return false;
    }
    const std::lock_guard locked{progress_loop_.worker()};
    if (!(*peer)->is_local()) {
        engine_.depend_on_ucx();
    }
    return true;
}

bool Component::connect(Communicator &communicator, int rank)
{
    const nbx_process_name_t process = nbx_remote_process(communicator.comm, rank);
    const auto peer = find_or_add_peer(*runtime_, process);
    if (!peer) {
        report_unreachable(report_about(process, peer.reason()));
        return false;
    }
    auto failure = process == nbx_own_name()
                       ? std::nullopt
                       : runtime_->probe(**peer, static_cast<int>(nbx_rank_in_job(process)));
    const std::lock_guard locked{progress_loop_.worker()};
    Connection &connection = engine_.connection_to(**peer);
    if (!failure && !connection.channel().uses_shm_queue()) {
        if (const auto endpoint = connection.channel().endpoint(); !endpoint) {
            failure = endpoint.reason();
        }
    }
    if (failure) {
        report_unreachable(report_about(nbx_own_name(), std::move(*failure)));
        return false;
    }
    communicator.set_connection(rank, connection);
    return true;
}

} // namespace nbx::pml
