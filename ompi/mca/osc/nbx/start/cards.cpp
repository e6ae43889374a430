// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/cards.hpp"

#include "ompi/mca/osc/nbx/status.hpp"

namespace nbx::osc {
namespace {

// PMIx cannot tell a missing card on another host from a slow one.
constexpr int patience_seconds = 10;

bool same_job(nbx_process_name_t one, nbx_process_name_t other) noexcept
{
    return one >> 32 == other >> 32;
}

} // namespace

std::optional<Reason> CardReader::check(nbx_process_name_t process, bool is_near)
{
    const std::lock_guard lock{mutex_};
    if (process == nbx_own_name() || present_.contains(process)) {
        return std::nullopt;
    }
    const bool is_at_hand = is_near && same_job(process, nbx_own_name());
    const std::uint32_t version = nbx_card_read(NBX_OSC_CARD, process, is_at_hand ? 0 : patience_seconds);
    if (version == NBX_NO_CARD) {
        return Reason{Cause::missing_on_rank, "looking for osc/nbx",
                      "it is not installed there, or is excluded"};
    }
    if (version != NBX_OSC_WIRE_VERSION) {
        return Reason{Cause::wire_mismatch, "comparing versions of osc/nbx",
                      text("wire version ", version, " there, ", int{NBX_OSC_WIRE_VERSION}, " here")};
    }
    present_.insert(process);
    return std::nullopt;
}

std::optional<CardReader::Absence> CardReader::find_absence(const Comm &comm)
{
    if (nbx_comm_spans_hosts(comm.get())) {
        const int right = (comm.rank() + 1) % comm.size();
        auto reason = check(comm.process(right), false);
        return reason ? std::optional{Absence{{std::move(*reason), {right}}, false, true}} : std::nullopt;
    }
    Complaint complaint;
    int first_present = comm.rank();
    for (int rank = 0; rank < comm.size(); ++rank) {
        auto reason = check(comm.process(rank), true);
        if (!reason) {
            first_present = std::min(first_present, rank);
            continue;
        }
        if (complaint.ranks.empty()) {
            complaint.reason = std::move(*reason);
        }
        complaint.ranks.push_back(rank);
    }
    if (complaint.ranks.empty()) {
        return std::nullopt;
    }
    return Absence{std::move(complaint), true, first_present == comm.rank()};
}

} // namespace nbx::osc
