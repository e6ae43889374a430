// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/analysis.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/util/text.hpp"

#include <cstdlib>

namespace nbx::osc::check {
namespace {

constexpr const char *modex_key = "osc.nbx.collector";

// Open MPI gives a spawned job this variable.
std::string suffix_for_job()
{
    return std::getenv("OMPI_PARENT_PORT") != nullptr ? text(".", nbx_own_name() >> 32U) : "";
}

} // namespace

Result<std::unique_ptr<Analysis>> Analysis::open(const Settings &settings)
{
    auto collector =
        Collector::listen(nbx_host_name(), nbx_local_peer_count() + 1 < nbx_world_size(), settings.checks);
    if (!collector) {
        return collector.reason();
    }
    if (!nbx_modex_put(modex_key, &(*collector)->address(), sizeof(CollectorAddress))) {
        return Reason{Cause::system_failed, "publishing rank 0's address", "PMIx refused"};
    }
    return std::make_unique<Analysis>(settings, std::move(*collector));
}

Analysis::Analysis(const Settings &settings, std::unique_ptr<Collector> collector)
    : aborts_{settings.aborts}, collector_{std::move(collector)}
{
    profile_.ranks = nbx_world_size();
    if (settings.checks) {
        detector_.emplace(profile_.ranks, [](const std::string &words) { nbx_print(words.c_str()); });
    }
    if (!settings.profile.empty()) {
        files_.emplace(settings.profile, suffix_for_job());
    }
}

std::optional<Answer> Analysis::take(Rank rank, Topic topic, Bytes body, bool wants_answer)
{
    if (topic == Topic::profile) {
        return profile_.merge(body) ? std::optional{Answer::go_on} : std::nullopt;
    }
    if (aborts_ && detector_->has_reported()) {
        return Answer::end_job;
    }
    const auto outcome = detector_ ? detector_->take(rank, body, wants_answer) : Detector::Outcome::taken;
    if (outcome == Detector::Outcome::malformed) {
        return std::nullopt;
    }
    if (aborts_ && detector_->has_reported()) {
        return Answer::end_job;
    }
    return outcome == Detector::Outcome::lacks_signal ? Answer::not_yet : Answer::go_on;
}

bool Analysis::finish()
{
    collector_->finish();
    if (files_) {
        files_->write(profile_);
    }
    return detector_ && !detector_->finish() && aborts_;
}

Result<Link> connect_to_analysis()
{
    constexpr int timeout_seconds = 10;
    const nbx_process_name_t first = nbx_own_name() - nbx_rank_in_job(nbx_own_name());
    nbx_modex_await(first);
    std::size_t size = 0;
    const Handle<void *, std::free> entry{nbx_modex_get(modex_key, first, timeout_seconds, &size)};
    if (entry == nullptr || size != sizeof(CollectorAddress) ||
        load<CollectorAddress>(entry.get()).version != link_version) {
        return Reason{Cause::missing_on_rank, "looking for rank 0",
                      "it lacks the parameter, or has another release of nbx"};
    }
    return Link::connect(load<CollectorAddress>(entry.get()), nbx_rank_in_job(nbx_own_name()),
                         nbx_host_name());
}

} // namespace nbx::osc::check
