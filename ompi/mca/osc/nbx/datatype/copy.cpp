// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/datatype/copy.hpp"

namespace nbx::osc {
namespace {

struct Pieces {
    std::ptrdiff_t stride;
    std::uint64_t count;
};

// How a run divides into pieces of `length`, which is at most its block length.
Pieces pieces_of(const Run &run, std::uint64_t length) noexcept
{
    if (run.length == length) {
        return {run.stride, run.count};
    }
    return {static_cast<std::ptrdiff_t>(length), run.length / length};
}

} // namespace

void zip(Cursor &to, Cursor &from, std::uint64_t bytes, Kernel kernel) noexcept
{
    while (bytes != 0) {
        const Run out = to.front();
        const Run in = from.front();
        const std::uint64_t length = std::min({out.length, in.length, bytes});
        Pieces outs{0, 1};
        Pieces ins{0, 1};
        // The blocks of an indexed type come one at a time, and need no division.
        if (out.bytes() != length && in.bytes() != length) {
            outs = pieces_of(out, length);
            ins = pieces_of(in, length);
        }
        std::uint64_t count = std::min(outs.count, ins.count);
        if (count * length > bytes) {
            count = bytes / length;
        }
        kernel(pointer_to(out.address), outs.stride, pointer_to(in.address), ins.stride, length, count);
        to.advance(length, count);
        from.advance(length, count);
        bytes -= length * count;
    }
}

} // namespace nbx::osc
