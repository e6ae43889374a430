// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/barrier.hpp"

namespace nbx::osc {
namespace {

Status announce(Target &partner, std::size_t round, std::uint32_t number)
{
    if (partner.info.control != nullptr) {
        partner.info.control->arrivals[round].store(number, std::memory_order_release);
        return {};
    }
    partner.info.am.signal(wire::Kind::arrive, {round, number});
    return partner.outgoing.wait_until_sent();
}

Status await(Window &window, int rank, std::size_t round, std::uint32_t number)
{
    const auto &arrival = window.exposed().control->arrivals[round];
    return window.engine().wait({window, Awaited::arrival, rank}, [&] {
        return static_cast<std::int32_t>(arrival.load(std::memory_order_acquire) - number) >= 0;
    });
}

} // namespace

bool arrive_with_last_batch(Window &window) noexcept
{
    const std::vector<OriginState *> &unflushed = window.context().unflushed;
    if (unflushed.size() != 1 || window.size() == 1) {
        return false;
    }
    OriginState &outgoing = *unflushed.front();
    if (outgoing.peer.rank != window.rank_to_the_right(1) || !outgoing.outbox.has_batch() ||
        !outgoing.rma.is_idle()) {
        return false;
    }
    outgoing.outbox.add_flags(wire::arrives);
    return true;
}

// Dissemination: in round r each rank tells the one 2^r to its right.
Status barrier(Window &window, bool has_arrived)
{
    const std::uint32_t number = ++window.epochs().barriers;
    Status status;
    std::size_t round = 0;
    for (std::int64_t distance = 1; status.ok() && distance < window.size(); distance *= 2, ++round) {
        if (round != 0 || !has_arrived) {
            status = announce(window.contact(window.rank_to_the_right(distance)), round, number);
        }
        if (status.ok()) {
            status = await(window, window.rank_to_the_right(-distance), round, number);
        }
    }
    return status;
}

} // namespace nbx::osc
