// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/barrier.hpp"

namespace nbx::osc {
namespace {

int rank_to_the_right(const Window &window, std::int64_t distance) noexcept
{
    return static_cast<int>((window.rank() + distance + window.size()) % window.size());
}

Status announce(Window &window, Target &partner, std::size_t round, std::uint32_t number)
{
    if (partner.control != nullptr) {
        partner.control->arrivals[round].store(number, std::memory_order_release);
        return {};
    }
    partner.link.signal(wire::Kind::arrive, {round, number});
    return window.wait_until_sent(partner);
}

Status await(Window &window, int rank, std::size_t round, std::uint32_t number)
{
    const auto &arrival = window.home().control->arrivals[round];
    return window.engine().wait({window, Stall::Awaited::arrival, rank}, [&] {
        return static_cast<std::int32_t>(arrival.load(std::memory_order_acquire) - number) >= 0;
    });
}

} // namespace

std::vector<int> barrier_partners(const Window &window)
{
    std::vector<int> partners;
    for (std::int64_t distance = 1; distance < window.size(); distance *= 2) {
        partners.push_back(rank_to_the_right(window, distance));
    }
    return partners;
}

bool arrive_with_last_batch(Window &window) noexcept
{
    if (window.unflushed().size() != 1 || window.size() == 1) {
        return false;
    }
    Target &target = *window.unflushed().front();
    if (target.rank != rank_to_the_right(window, 1) || !target.outbox.has_batch() || !target.rma.is_idle()) {
        return false;
    }
    target.outbox.add_flags(wire::arrives);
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
            status = announce(window, window.contact(rank_to_the_right(window, distance)), round, number);
        }
        if (status.ok()) {
            status = await(window, rank_to_the_right(window, -distance), round, number);
        }
    }
    return status;
}

} // namespace nbx::osc
