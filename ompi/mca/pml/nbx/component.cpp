// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/component.hpp"

#include "ompi/mca/pml/nbx/cards.hpp"
#include "ompi/mca/pml/nbx/herald.hpp"
#include "opal/mca/common/nbx/wording.hpp"

namespace nbx::pml {
namespace {

void remark(const std::string &words)
{
    if (nbx_pml_is_verbose()) {
        nbx_print(text("pml/nbx: rank ", rank_in_job(nbx_own_name()), ": ", words).c_str());
    }
}

RuntimeSettings settings_from(const nbx_pml_parameters_t &parameters)
{
    RuntimeSettings settings = prepare_process(parameters.shared);
    settings.remark = remark;
    settings.preferences = {parameters.priority, list_or_any(parameters.tls), "any", Service::point_to_point};
    settings.has_unknown_neighbours = nbx_job_neighbours() != 0;
    return settings;
}

Result<const Peer *> meet(Runtime &runtime, nbx_process_name_t process)
{
    if (const Peer *known = runtime.find_peer(process)) {
        return known;
    }
    auto card = read_card(process);
    if (!card) {
        return card.reason();
    }
    if (auto &introduction = card->introduction) {
        return &runtime.add_peer(std::move(*introduction));
    }
    const auto complaint = complaint_from(std::span{&card->grievance, 1});
    return complaint ? complaint->reason
                     : Reason{Cause::wire_mismatch, "meeting another process", "its card is malformed"};
}

// Does not return if that rank of our job has none.
Introduction introduction_of(std::uint32_t rank)
{
    auto card = read_card(process_in_own_job(rank));
    if (!card) {
        end_job_at_start(complaint_about(process_in_own_job(rank), card.reason()));
    }
    auto &introduction = card->introduction;
    if (!introduction) {
        end_job_with_grievances();
    }
    return std::move(*introduction);
}

Engine &add_engine(Runtime &runtime)
{
    auto engine =
        std::make_shared<Engine>(*runtime.workers().front(),
                                 [&runtime](nbx_process_name_t process) { return meet(runtime, process); });
    runtime.keep_to_the_end(engine);
    return *engine;
}

} // namespace

Result<std::unique_ptr<Component>> Component::start(const nbx_pml_parameters_t &parameters)
{
    auto runtime = Runtime::acquire(settings_from(parameters));
    std::unique_ptr<Component> component;
    if (runtime) {
        component = std::make_unique<Component>(*runtime, parameters);
        const std::lock_guard owner{component->driver_.ownership()};
        if (auto failure = component->engine_.start((*runtime)->arena())) {
            runtime = *failure;
        }
    }
    if (auto failure = publish_card(runtime)) {
        return *failure;
    }
    if (!runtime) {
        return runtime.reason();
    }
    return component;
}

Component::Component(std::shared_ptr<Runtime> runtime, const nbx_pml_parameters_t &parameters)
    : runtime_{std::move(runtime)}, engine_{add_engine(*runtime_)}, driver_{engine_,
                                                                            parameters.progress_iterations}
{
    const std::lock_guard owner{driver_.ownership()};
    if (nbx_job_size() > nbx_job_neighbours() + 1 || !parameters.shared.shortcuts) {
        engine_.depend_on_ucx();
    }
}

Component::~Component()
{
    const std::lock_guard owner{driver_.ownership()};
    finish_sending();
    engine_.stop();
}

// MPI_Finalize has waited for all ranks by now, but MPI_Session_finalize has not. A process that has already
// left will take no more.
void Component::finish_sending() noexcept
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
    spin_until([&] {
        engine_.worker().poll();
        return !engine_.has_unsent() || engine_.worker().failure() ||
               std::chrono::steady_clock::now() > deadline;
    });
}

// In a small job all ranks read all cards, so that none starts the program if one cannot. In a large one rank
// 0 tells at once of another pml, and beyond that each rank looks only to its right, which covers all.
void Component::verify_job()
{
    constexpr std::uint32_t largest_small_job = 128;
    const std::uint32_t size = nbx_job_size();
    const std::uint32_t first_ranks = size <= largest_small_job && nbx_job_has_exchanged_cards() ? size : 1;
    const std::uint32_t right = (rank_in_job(nbx_own_name()) + 1) % size;
    if (size > 1) {
        for (std::uint32_t rank = 0; rank < first_ranks; ++rank) {
            introduction_of(rank);
        }
        const Peer &peer = runtime_->add_peer(introduction_of(right));
        if (auto unreachable = runtime_->probe(peer, static_cast<int>(right))) {
            end_job_at_start(complaint_about(nbx_own_name(), std::move(*unreachable)));
        }
        if (peer.why_no_neighbour != nullptr) {
            tell_of_notice(Runtime::explain_unshared(peer, static_cast<int>(right)));
        }
    }
    remark(text("priority ", priority().value, ": ", priority().basis));
}

bool Component::verify_stranger(nbx_process_name_t process)
{
    const auto peer = meet(*runtime_, process);
    if (!peer) {
        tell_of_unreachable(complaint_about(process, peer.reason()));
        return false;
    }
    const std::lock_guard owner{driver_.ownership()};
    if (!(*peer)->is_neighbour()) {
        engine_.depend_on_ucx();
    }
    return true;
}

bool Component::connect(Communicator &communicator, int rank)
{
    const nbx_process_name_t process = communicator.process(rank);
    const auto peer = meet(*runtime_, process);
    if (!peer) {
        tell_of_unreachable(complaint_about(process, peer.reason()));
        return false;
    }
    auto failure = process == nbx_own_name()
                       ? std::nullopt
                       : runtime_->probe(**peer, static_cast<int>(rank_in_job(process)));
    const std::lock_guard owner{driver_.ownership()};
    Link &link = engine_.link_to(**peer);
    if (!failure && !link.channel().uses_mailbox()) {
        if (const auto endpoint = link.channel().endpoint(); !endpoint) {
            failure = endpoint.reason();
        }
    }
    if (failure) {
        tell_of_unreachable(complaint_about(nbx_own_name(), std::move(*failure)));
        return false;
    }
    communicator.link(rank) = &link;
    return true;
}

} // namespace nbx::pml
