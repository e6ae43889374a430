// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/journal.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

namespace nbx::osc::check {

std::uint32_t Journal::number_of(Place place)
{
    const auto [entry, is_new] = numbers_.try_emplace(place, numbers_.size());
    if (is_new) {
        add({.kind = EventKind::place, .key = entry->second}, *place);
    }
    return entry->second;
}

void Journal::send()
{
    const Blob events = unsent_.take();
    unsent_count_ = 0;
    if (link_ && !events.empty() && !link_->tell(Topic::races, events)) {
        link_.reset();
    }
}

bool Journal::settle()
{
    const Blob events = unsent_.take();
    unsent_count_ = 0;
    const std::optional<Answer> answer = link_ ? link_->ask(Topic::races, events) : std::nullopt;
    if (!answer) {
        link_.reset();
    } else if (answer == Answer::end_job) {
        nbx_end_job();
    }
    return answer != Answer::not_yet;
}

void Journal::close(Bytes profile)
{
    settle();
    if (link_ && !profile.empty()) {
        link_->ask(Topic::profile, profile);
    }
    link_.reset();
}

} // namespace nbx::osc::check
