// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/dynamic.hpp"

#include "ompi/mca/osc/nbx/datatype/device.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"

namespace nbx::osc {
namespace {

Status check_flavor(const Window &window)
{
    return window.is_dynamic() ? Status{} : failure(MPI_ERR_RMA_FLAVOR, "the window is not a dynamic one");
}

// Where this fails, messages still reach the region.
void try_to_register(const Window &window, ExposedRegion &region)
{
    const Context &context = window.runtime().context();
    if (!context) {
        return;
    }
    if (auto registration = context.register_memory(pointer_to(region.start), region.size)) {
        region.registration = std::move(*registration);
    }
}

Status ask_about(Target &target, Address address)
{
    target.info.am.signal(wire::Kind::lookup, {address, 0});
    const std::uint64_t question = ++target.outgoing.lookups.expected;
    return target.outgoing.wait([&] { return target.outgoing.lookups.received >= question; });
}

// Null if there is no such region, or `status` has turned bad.
const Span *find_region(Window &window, Target &target, Address address, Status &status)
{
    if (target.info.is_mapped() && !window.uses_ucx_atomics()) {
        return window.exposed().memory.find(address);
    }
    while (status.ok() && target.outgoing.regions.find(address) == nullptr) {
        // The lock's holder, or a target that has not posted, may be about to attach, so only an answer given
        // after our grant is final.
        const bool is_final = target.epoch.poll_grant();
        status = ask_about(target, address);
        if (is_final) {
            break;
        }
        if (status.ok() && target.outgoing.regions.find(address) == nullptr) {
            status = target.outgoing.wait_for_grant();
        }
    }
    return target.outgoing.regions.find(address);
}

} // namespace

Status attach(Window &window, const void *base, std::size_t size)
{
    if (Status status = check_flavor(window); !status.ok()) {
        return status;
    }
    const std::lock_guard locked{window.worker()};
    // Attaching memory again adds only a detach to expect, as attaching none does.
    if (const Span *known = window.exposed().memory.find(address_of(base));
        known != nullptr && known->contains(address_of(base), size) && window.is_lenient()) {
        size = 0;
    }
    const bool is_on_device = window.has_accelerator() && size != 0 && nbx_is_device_memory(base);
    Status status = window.exposed().memory.attach(address_of(base), size, is_on_device);
    // Device memory is registered now, because the first lookup may reach the progress thread, which has no
    // context on the device.
    if (status.ok() && is_on_device && ucx_reaches_devices(window.runtime().context())) {
        try_to_register(window, *window.exposed().memory.find(address_of(base)));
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
    Status status = window.exposed().memory.detach(address_of(base), region);
    if (!status.ok()) {
        return window.is_lenient() ? Status{} : std::move(status);
    }
    for (const int rank : region.holders) {
        Target &holder = window.contact(rank);
        holder.info.am.signal(wire::Kind::revoke, {region.start, 0});
        ++holder.outgoing.revocations.expected;
    }
    for (auto rank = region.holders.begin(); status.ok() && rank != region.holders.end(); ++rank) {
        Target &holder = window.contact(*rank);
        const std::uint64_t revocation = holder.outgoing.revocations.expected;
        status = holder.outgoing.wait([&] { return holder.outgoing.revocations.received >= revocation; });
    }
    return status;
}

void answer_lookup(Window &window, Target &origin, Address address)
{
    ExposedRegion *region = window.is_dynamic() ? window.exposed().memory.find(address) : nullptr;
    if (region == nullptr) {
        origin.info.am.signal(wire::Kind::region);
        return;
    }
    // Host memory is pinned only once someone needs it, and all origins get the same answer. UCX's atomics
    // write even when they only read.
    if (region->holders.empty() && !region->is_on_device &&
        (!window.uses_ucx_atomics() || is_writable(region->start, region->size))) {
        try_to_register(window, *region);
    }
    region->holders.push_back(origin.info.rank);
    const Bytes key = region->registration ? region->registration->packed_key() : Bytes{};
    Blob answer(sizeof(BlockAddress) + key.size());
    store(answer.data(), locate_in_program_heap(pointer_to(region->start), region->size));
    std::copy(key.begin(), key.end(), answer.begin() + sizeof(BlockAddress));
    origin.info.am.signal(wire::Kind::region, {region->start, region->size}, answer);
}

void learn_region(const Window &window, Target &owner, const Span &region, Bytes answer)
{
    Unpacker unpacker{answer};
    BlockAddress block;
    unpacker(block);
    const bool may_map =
        block.has_room_for(region.size) && owner.info.control != nullptr && window.maps_purely();
    owner.outgoing.regions.learn(region, unpacker.rest(),
                                 may_map ? try_map(owner.info.am.channel().peer(), block) : nullptr);
    ++owner.outgoing.lookups.received;
}

Status check_attached(Window &window, Target &target, const Span &span, Cursor layout, std::uint64_t bytes)
{
    Status status;
    const auto find = [&](Address address) { return find_region(window, target, address, status); };
    if (const Span *region = find(span.start); region != nullptr && region->contains(span)) {
        // A mapped target is ourselves. Without UCX's atomics we never look up our own regions, so no revoke
        // would clear one that we remembered here.
        if (!target.info.is_mapped()) {
            target.outgoing.use_region(*region);
        }
        return status;
    }
    // A datatype may reach into several regions.
    for (std::uint64_t left = bytes; left != 0;) {
        const Run run = layout.take(left);
        left -= run.bytes();
        if (const auto gap = first_gap(run, find); gap && status.ok()) {
            return failure(MPI_ERR_RMA_RANGE, "rank ", target.info.rank, " has no memory attached at ",
                           Hex{*gap}, ", which is among the ", bytes, " bytes from ", Hex{span.start}, " (",
                           static_cast<std::int64_t>(span.start), ")");
        }
        if (!status.ok()) {
            break;
        }
    }
    return status;
}

} // namespace nbx::osc
