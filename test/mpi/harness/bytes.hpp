// Recognisable test data, and a comparison that says where two buffers part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace nbx::test {

using Bytes = std::vector<unsigned char>;
using Ints = std::vector<int>;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;

// Pseudo-random bytes that depend on the seed alone, so any rank can work out another's data.
Bytes pattern(std::uint64_t seed, std::size_t size);

// first, first + 1, ...
Ints counting_from(int first, std::size_t count);

// Empty when the buffers are equal. Use as EXPECT_EQ(difference(got, want), "").
std::string difference(const Bytes &got, const Bytes &want);
std::string difference(const Ints &got, const Ints &want);

} // namespace nbx::test
