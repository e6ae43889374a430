// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/memory/exposed_memory.hpp"

namespace nbx::osc {

ExposedMemory::ExposedMemory(void *base, std::size_t size, bool is_on_device) : base_{address_of(base)}
{
    if (size != 0) {
        add({0, size}, is_on_device);
    }
}

void ExposedMemory::add(const Span &span, bool is_on_device)
{
    regions_.insert({span, {}, {}, is_on_device});
    device_regions_ += is_on_device ? 1 : 0;
}

bool ExposedMemory::covers_in_pieces(const Run &run) noexcept
{
    return !first_gap(run, [this](Address offset) { return find(offset); });
}

Status ExposedMemory::attach(Address start, std::uint64_t size, bool is_on_device)
{
    if (size > INT64_MAX || start + size < start) {
        return failure(MPI_ERR_SIZE, "cannot attach ", static_cast<std::int64_t>(size), " bytes at ",
                       Hex{start});
    }
    if (size == 0) {
        empty_regions_.insert(start);
        return {};
    }
    if (const Span *other = regions_.overlapping({start, size})) {
        return failure(MPI_ERR_RMA_ATTACH, "the ", size, " bytes at ", Hex{start}, " overlap the ",
                       other->size, " bytes attached at ", Hex{other->start});
    }
    add({start, size}, is_on_device);
    return {};
}

Status ExposedMemory::detach(Address start, ExposedRegion &detached)
{
    if (empty_regions_.extract(start)) {
        return {};
    }
    auto region = regions_.extract(start);
    if (!region) {
        return failure(MPI_ERR_RMA_RANGE, "no attached region starts at ", Hex{start});
    }
    device_regions_ -= region->is_on_device ? 1 : 0;
    detached = std::move(*region);
    return {};
}

} // namespace nbx::osc
