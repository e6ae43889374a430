// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/barrier.hpp"

namespace nbx::osc {
namespace {

Status announce(Window &window, Target &partner, std::size_t round, std::uint32_t number)
{
    if (partner.control != nullptr) {
        partner.control->arrivals[round].store(number, std::memory_order_release);
        return {};
    }
    partner.link.signal(wire::Kind::arrive, {round, number});
    // We may leave MPI after this barrier, and the partner cannot leave it without the signal.
    return window.wait_on(partner, [&] { return partner.link.channel().drained(); });
}

} // namespace

// Dissemination: in round r each rank tells the one 2^r to its right.
Status barrier(Window &window)
{
    const std::uint32_t number = ++window.epochs().barriers;
    const auto size = static_cast<std::size_t>(window.size());
    Status status;
    for (std::size_t round = 0; status.ok() && (std::size_t{1} << round) < size; ++round) {
        const auto partner = static_cast<int>((window.rank() + (std::size_t{1} << round)) % size);
        status = announce(window, window.contact(partner), round, number);
        if (status.ok()) {
            const auto &arrival = window.home().control->arrivals[round];
            status = window.engine().wait([&] {
                return static_cast<std::int32_t>(arrival.load(std::memory_order_acquire) - number) >= 0;
            });
        }
    }
    return status;
}

} // namespace nbx::osc
