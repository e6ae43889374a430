// SPDX-License-Identifier: BSD-3-Clause
// Packing and unpacking pml/nbx's strided buffers.
#include "test/unit/loopback.hpp"

#include <gtest/gtest.h>

#include <random>

namespace nbx::pml::test {
namespace {

TEST(StridedBuffer, PacksAndUnpacksInPiecesOfAnySize)
{
    for (unsigned seed = 0; seed < 300; ++seed) {
        std::mt19937 random{seed};
        const std::size_t block = 1 + random() % 80;
        const std::size_t blocks = 1 + random() % 40;
        const auto stride = static_cast<std::ptrdiff_t>(block + random() % 9) * (seed % 2 == 0 ? 1 : -1);
        Blob from = noise(random, 8000);
        Blob to(from.size());
        Blob expected(from.size());
        for (std::size_t byte = 0; byte < block * blocks; ++byte) {
            const auto at = 4000 + static_cast<std::ptrdiff_t>(byte / block) * stride + byte % block;
            expected[at] = from[at];
        }
        const auto buffer_in = [&](Blob &memory) {
            return Buffer{
                reinterpret_cast<char *>(&memory[4000]), block * blocks, block, stride, nullptr, false};
        };
        for (std::size_t done = 0; done < block * blocks;) {
            Blob piece(std::min<std::size_t>(1 + random() % 200, block * blocks - done));
            ASSERT_EQ(pack(buffer_in(from), done, piece.data(), piece.size()), piece.size());
            unpack(buffer_in(to), done, piece);
            done += piece.size();
        }
        ASSERT_EQ(to, expected) << "seed " << seed;
    }
}

} // namespace
} // namespace nbx::pml::test
