#include "p2p/buffer.hpp"

#include <algorithm>

namespace nbx::test {
namespace {

constexpr MPI_Aint guard_bytes = 256;
constexpr std::uint64_t background_seed = 0xbac6;

} // namespace

Buffer::Buffer(Layout layout) : layout_{layout}
{
    int type_size = 0;
    MPI_Type_size(layout.type, &type_size);
    size_ = static_cast<std::size_t>(type_size) * layout.count;
    const Footprint footprint = size_ == 0 ? Footprint{} : footprint_of(layout);
    origin_ = guard_bytes - footprint.lowest;
    memory_ = pattern(background_seed, footprint.bytes + 2 * guard_bytes);
}

void Buffer::fill(std::uint64_t seed)
{
    unpack(pattern(seed, size_), data(), layout_);
}

void Buffer::reset()
{
    std::ranges::copy(pattern(background_seed, memory_.size()), memory_.begin());
}

std::string Buffer::difference_from(std::uint64_t seed, std::size_t bytes) const
{
    Buffer expected{layout_};
    Bytes payload = pack(expected.data(), layout_);
    std::ranges::copy(pattern(seed, std::min(bytes, size_)), payload.begin());
    unpack(payload, expected.data(), layout_);
    return difference(memory_, expected.memory_);
}

} // namespace nbx::test
