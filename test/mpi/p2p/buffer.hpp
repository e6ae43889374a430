// A message's memory, of any layout. Its gaps and surroundings hold a pattern that must survive.
#pragma once

#include "harness/datatypes.hpp"

namespace nbx::test {

class Buffer {
public:
    explicit Buffer(Layout layout);
    explicit Buffer(int bytes) : Buffer{Layout{bytes, MPI_BYTE}} {}

    // The payload is pattern(seed, size), whatever the layout, so the other side can check it.
    Buffer(Layout layout, std::uint64_t seed) : Buffer{layout} { fill(seed); }
    Buffer(int bytes, std::uint64_t seed) : Buffer{Layout{bytes, MPI_BYTE}, seed} {}

    void *data() { return memory_.data() + origin_; }
    int count() const { return layout_.count; }
    MPI_Datatype type() const { return layout_.type; }
    std::size_t size() const { return size_; }

    void fill(std::uint64_t seed);

    // Call once a send is complete, so that a transfer which still reads the buffer shows at the receiver.
    void reset();

    // Empty if the first `bytes` of the payload came from a buffer filled with `seed`, and all else is as it
    // was.
    std::string difference_from(std::uint64_t seed, std::size_t bytes) const;
    std::string difference_from(std::uint64_t seed) const { return difference_from(seed, size_); }
    std::string changes() const { return difference_from(0, 0); }

private:
    Layout layout_;
    std::size_t size_ = 0;
    MPI_Aint origin_ = 0;
    Bytes memory_;
};

} // namespace nbx::test
