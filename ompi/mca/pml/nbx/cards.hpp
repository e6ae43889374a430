// SPDX-License-Identifier: BSD-3-Clause
// What each process of pml/nbx tells all others through PMIx: how to reach it, or why it cannot serve.
#pragma once

#include "opal/mca/common/nbx/complaint.hpp"
#include "opal/mca/common/nbx/runtime.hpp"

namespace nbx::pml {

struct Card {
    Blob grievance;                           // as pack_grievance makes it
    std::optional<Introduction> introduction; // unless there is a grievance
};

std::optional<Reason> publish_card(const Result<std::shared_ptr<Runtime>> &runtime);
// A process without a card has chosen another pml.
Result<Card> read_card(nbx_process_name_t process);

constexpr std::uint32_t rank_in_job(nbx_process_name_t process) noexcept
{
    return static_cast<std::uint32_t>(process);
}

inline nbx_process_name_t process_in_own_job(std::uint32_t rank) noexcept
{
    return nbx_own_name() - rank_in_job(nbx_own_name()) + rank;
}

} // namespace nbx::pml
