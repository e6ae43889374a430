// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/datatype/device.hpp"

namespace nbx::osc {
namespace {

// Calls `copy` with each block, its place in the packed bytes, and its length.
template <typename Copy>
bool copy_each_block(Cursor &layout, std::uint64_t bytes, Copy copy) noexcept
{
    for (std::uint64_t done = 0; done < bytes;) {
        const Run block = layout.take(std::min(bytes - done, layout.front().length));
        if (!copy(pointer_to(block.address), done, block.length)) {
            return false;
        }
        done += block.length;
    }
    return true;
}

} // namespace

bool ucx_reaches_devices(const Context &context) noexcept
{
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    return ucp_context_query(context.get(), &attributes) == UCS_OK &&
           (attributes.memory_types & ~(std::uint64_t{1} << UCS_MEMORY_TYPE_HOST)) != 0;
}

bool gather_from_device(std::byte *to, Cursor &from, std::uint64_t bytes) noexcept
{
    return copy_each_block(from, bytes,
                           [to](const std::byte *block, std::uint64_t place, std::size_t length) {
                               return nbx_device_copy(to + place, block, length);
                           });
}

bool scatter_to_device(Cursor &to, const std::byte *from, std::uint64_t bytes) noexcept
{
    return copy_each_block(to, bytes, [from](std::byte *block, std::uint64_t place, std::size_t length) {
        return nbx_device_copy(block, from + place, length);
    });
}

} // namespace nbx::osc
