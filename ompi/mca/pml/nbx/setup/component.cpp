// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/setup/component.hpp"

#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/setup/modex.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"

#include <set>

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

const Peer *find_or_unpack_peer(Runtime &runtime, nbx_process_name_t process, Bytes packed_address)
{
    if (const Peer *known = runtime.find_peer(process)) {
        return known;
    }
    auto address = PeerAddress::unpack(packed_address);
    return address && address->name == process ? &runtime.add_peer(std::move(*address)) : nullptr;
}

void add_other_jobs(const Communicator &communicator, std::set<std::uint32_t> &jobs)
{
    for (int rank = 0; rank < communicator.remote_size; ++rank) {
        if (const nbx_process_name_t process = nbx_remote_process(communicator.comm, rank);
            !nbx_is_in_own_job(process)) {
            jobs.insert(job_of(process));
        }
    }
}

} // namespace

Result<std::unique_ptr<Component>> Component::start(const nbx_pml_parameters_t &parameters)
{
    verbose_log.set_level(nbx_pml_verbosity());
    auto runtime = Runtime::acquire(settings_from(parameters));
    std::unique_ptr<Component> component;
    if (runtime) {
        ask_for_program_heap(parameters.shared.shortcuts);
        component = std::make_unique<Component>(*runtime, parameters);
        if (auto failure = component->start_engines()) {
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
    : runtime_{std::move(runtime)}, budget_{std::make_shared<Budget>(parameters.max_buffered, nbx_job_size(),
                                                                     runtime_->workers().size())},
      stall_watch_{loops_, *budget_, parameters.stall_seconds,
                   [this](nbx_process_name_t process) {
                       const auto peer = find_or_add_peer(*runtime_, process);
                       return peer ? *peer : nullptr;
                   }},
      has_peers_through_ucx_{nbx_job_size() > nbx_local_peer_count() + 1 || !parameters.shared.shortcuts}
{
    const auto look_up = [&runtime = *runtime_](nbx_process_name_t process, Bytes address) {
        return find_or_unpack_peer(runtime, process, address);
    };
    for (const auto &worker : runtime_->workers()) {
        auto engine =
            std::make_shared<MessageEngine>(*runtime_, *worker, parameters.thresholds, budget_, look_up);
        loops_.emplace_back(*engine, parameters.progress_iterations);
        runtime_->keep_to_the_end(std::move(engine));
    }
}

std::optional<Reason> Component::start_engines()
{
    for (ProgressLoop &loop : loops_) {
        const std::lock_guard locked{loop.worker()};
        if (auto failure = loop.engine().start(runtime_->heap())) {
            return failure;
        }
        if (has_peers_through_ucx_ && &loop == &loops_.front()) {
            loop.engine().depend_on_ucx();
        }
    }
    return std::nullopt;
}

// MPI_Finalize has waited for all ranks by now, but MPI_Session_finalize has not, so messages may still be
// queued here. Their receiver may have left already, hence the deadline.
Component::~Component()
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
    for (ProgressLoop &loop : loops_) {
        const std::lock_guard locked{loop.worker()};
        loop.engine().stop(deadline);
    }
}

void Component::catch_up() noexcept
{
    for (ProgressLoop &loop : loops_) {
        loop.worker().lock();
        loop.poll_and_unlock();
    }
}

Communicator &Component::add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank,
                             int remote_size)
{
    const std::lock_guard lock{membership_mutex_};
    // The first communicator of a later session may come with a higher thread level.
    for (ProgressLoop &loop : loops_) {
        if (nbx_thread_multiple() && loop.worker().biased()) {
            const std::lock_guard locked{loop.worker()};
            loop.worker().expect_threads();
        }
    }
    ProgressLoop &loop = loops_[worker_for(context, loops_.size())];
    const std::lock_guard locked{loop.worker()};
    Communicator &added = loop.engine().add(comm, context, rank, remote_size);
    added.loop = &loop;
    if (has_peers_through_ucx_ && added.has_others()) {
        loop.engine().depend_on_ucx();
    }
    return added;
}

void Component::remove(Communicator &communicator)
{
    const std::lock_guard lock{membership_mutex_};
    std::set<std::uint32_t> other_jobs;
    if (std::any_of(loops_.begin(), loops_.end(),
                    [](const ProgressLoop &loop) { return loop.engine().has_met_other_job(); })) {
        add_other_jobs(communicator, other_jobs);
    }
    {
        ProgressLoop &loop = *communicator.loop;
        const std::lock_guard locked{loop.worker()};
        loop.engine().remove(communicator);
    }
    if (!other_jobs.empty()) {
        release_disconnected_jobs();
    }
}

// Open MPI does not tell a pml of MPI_Comm_disconnect. So a job counts as gone with its last communicator.
void Component::release_disconnected_jobs()
{
    std::set<std::uint32_t> connected{job_of(nbx_own_name())};
    for (ProgressLoop &loop : loops_) {
        const std::lock_guard locked{loop.worker()};
        loop.engine().for_each_communicator([&](const Communicator &one) { add_other_jobs(one, connected); });
    }
    for (ProgressLoop &loop : loops_) {
        const std::lock_guard locked{loop.worker()};
        loop.engine().release_peers(
            [&](nbx_process_name_t process) { return !connected.contains(job_of(process)); });
    }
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
    const std::lock_guard lock{membership_mutex_};
    has_peers_through_ucx_ |= !(*peer)->is_local();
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
    const std::lock_guard locked{communicator.loop->worker()};
    Connection &connection = communicator.loop->engine().connection_to(
        **peer, worker_for(communicator.context, (*peer)->queues.size()));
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
