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

Blob Journal::take_unsent() noexcept
{
    unsent_count_ = 0;
    return unsent_.take();
}

void Journal::heed(std::optional<Answer> answer)
{
    if (!answer) {
        link_.reset();
    } else if (answer == Answer::end_job) {
        nbx_end_job();
    }
}

void Journal::send()
{
    if (const Blob events = take_unsent(); link_ && !link_->tell(events)) {
        link_.reset();
    }
}

void Journal::settle()
{
    const Blob events = take_unsent();
    heed(link_ ? link_->settle(events) : std::nullopt);
}

bool Journal::ask()
{
    const Blob events = take_unsent();
    const std::optional<Answer> answer = link_ ? link_->ask(Topic::races, events) : std::nullopt;
    heed(answer);
    return answer != Answer::not_yet;
}

void Journal::close(Bytes profile)
{
    ask();
    if (link_ && !profile.empty()) {
        link_->ask(Topic::profile, profile);
    }
    link_.reset();
}

} // namespace nbx::osc::check
