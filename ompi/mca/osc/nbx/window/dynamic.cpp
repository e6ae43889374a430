// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/dynamic.hpp"

#include "ompi/mca/osc/nbx/data/device.hpp"
#include "ompi/mca/osc/nbx/sync/admission.hpp"
#include "opal/mca/common/nbx/limits.hpp"

namespace nbx::osc {
namespace {

Status check_flavor(const Window &window)
{
    return window.is_dynamic() ? Status{} : failure(MPI_ERR_RMA_FLAVOR, "the window is not a dynamic one");
}

// Where this fails, messages still reach the region.
void try_to_register(const Window &window, ExposedRegion &region)
{
    if (auto registration =
            window.runtime().context().register_memory(pointer_to(region.start), region.size)) {
        region.registration = std::move(*registration);
    }
}

Status ask_about(Window &window, Target &target, Address address)
{
    target.link.signal(wire::Kind::look_up, {address, 0});
    const std::uint64_t question = ++target.lookups.expected;
    return window.wait_on(target, [&] { return target.lookups.received >= question; });
}

// Null if there is no such region, or `status` has turned bad.
const Span *find_region(Window &window, Target &target, Address address, Status &status)
{
    if (target.is_mapped && !window.uses_ucx_atomics()) {
        return window.home().memory.find(address);
    }
    while (status.ok() && target.regions.find(address) == nullptr) {
        // The lock's holder, or a target that has not posted, may be about to attach, so only an answer given
        // after our grant is final.
        const bool is_final = target.is_granted();
        status = ask_about(window, target, address);
        if (is_final) {
            break;
        }
        if (status.ok() && target.regions.find(address) == nullptr) {
            status = wait_for_grant(window, target);
        }
    }
    return target.regions.find(address);
}

} // namespace

Status attach(Window &window, const void *base, std::size_t size)
{
    if (Status status = check_flavor(window); !status.ok()) {
        return status;
    }
    const std::lock_guard owner{window.ownership()};
    // Attaching memory again adds only a detach to expect, as attaching none does.
    if (const Span *known = window.home().memory.find(address_of(base));
        known != nullptr && known->contains(address_of(base), size) && window.is_lenient()) {
        size = 0;
    }
    const bool is_on_device = window.has_accelerator() && size != 0 && nbx_is_device_memory(base);
    Status status = window.home().memory.attach(address_of(base), size, is_on_device);
    // The helper, which may get the first question about the region, has no context on the device.
    if (status.ok() && is_on_device && ucx_reaches_devices(window.runtime().context())) {
        try_to_register(window, *window.home().memory.find(address_of(base)));
    }
    return status;
}

Status detach(Window &window, const void *base)
{
    if (Status status = check_flavor(window); !status.ok()) {
        return status;
    }
    const Call inside{window, "MPI_Win_detach"};
    ExposedRegion region;
    Status status = window.home().memory.detach(address_of(base), region);
    if (!status.ok()) {
        return window.is_lenient() ? Status{} : std::move(status);
    }
    for (const int rank : region.holders) {
        Target &holder = window.contact(rank);
        holder.link.signal(wire::Kind::revoke, {region.start, 0});
        ++holder.revocations.expected;
    }
    for (auto rank = region.holders.begin(); status.ok() && rank != region.holders.end(); ++rank) {
        Target &holder = window.contact(*rank);
        const std::uint64_t revocation = holder.revocations.expected;
        status = window.wait_on(holder, [&] { return holder.revocations.received >= revocation; });
    }
    return status;
}

void answer_lookup(Window &window, Target &origin, Address address)
{
    ExposedRegion *region = window.is_dynamic() ? window.home().memory.find(address) : nullptr;
    if (region == nullptr) {
        origin.link.signal(wire::Kind::region);
        return;
    }
    // Host memory is pinned only once someone needs it, and all origins get the same answer. UCX's atomics
    // write even when they only read.
    if (region->holders.empty() && !region->is_on_device &&
        (!window.uses_ucx_atomics() || is_writable(region->start, region->size))) {
        try_to_register(window, *region);
    }
    region->holders.push_back(origin.rank);
    origin.link.signal(wire::Kind::region, {region->start, region->size},
                       region->registration ? region->registration->packed_key() : Bytes{});
}

Status check_attached(Window &window, Target &target, const Span &span, Cursor layout, std::uint64_t bytes)
{
    Status status;
    const auto find = [&](Address address) { return find_region(window, target, address, status); };
    if (const Span *region = find(span.start); region != nullptr && region->contains(span)) {
        if (!target.is_mapped) {
            target.use_region(*region);
        }
        return status;
    }
    // A datatype may reach into several regions.
    for (std::uint64_t left = bytes; left != 0;) {
        const Run run = layout.take(left);
        left -= run.bytes();
        if (const auto gap = first_gap(run, find); gap && status.ok()) {
            return failure(MPI_ERR_RMA_RANGE, "rank ", target.rank, " has no memory attached at ", Hex{*gap},
                           ", which is among the ", bytes, " bytes from ", Hex{span.start}, " (",
                           static_cast<std::int64_t>(span.start), ")");
        }
        if (!status.ok()) {
            break;
        }
    }
    return status;
}

} // namespace nbx::osc
