#include "harness/bytes.hpp"

#include <algorithm>
#include <numeric>

namespace nbx::test {
namespace {

// A prime, so that data misplaced by a power of two never looks right.
constexpr std::size_t pool_size = 262147;

std::uint64_t scrambled(std::uint64_t value)
{
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 31U)) * 0xbf58476d1ce4e5b9;
    return value >> 24U;
}

Bytes make_pool()
{
    Bytes pool(pool_size);
    for (std::size_t i = 0; i < pool_size; ++i) {
        pool[i] = static_cast<unsigned char>(scrambled(i));
    }
    return pool;
}

template <class T>
std::string describe_difference(const std::vector<T> &got, const std::vector<T> &want)
{
    using std::to_string;
    if (got == want) {
        return "";
    }
    if (got.size() != want.size()) {
        return to_string(got.size()) + " elements instead of " + to_string(want.size());
    }
    const auto [wrong, right] = std::mismatch(got.begin(), got.end(), want.begin());
    return "element " + to_string(wrong - got.begin()) + " of " + to_string(got.size()) + " is " +
           to_string(*wrong) + " instead of " + to_string(*right);
}

} // namespace

Bytes pattern(std::uint64_t seed, std::size_t size)
{
    static const Bytes pool = make_pool();
    Bytes bytes;
    bytes.reserve(size);
    for (std::size_t start = scrambled(seed) % pool_size; bytes.size() < size; start = 0) {
        const std::size_t length = std::min(size - bytes.size(), pool_size - start);
        bytes.insert(bytes.end(), pool.data() + start, pool.data() + start + length);
    }
    return bytes;
}

Ints counting_from(int first, std::size_t count)
{
    Ints values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

std::string difference(const Bytes &got, const Bytes &want)
{
    return describe_difference(got, want);
}

std::string difference(const Ints &got, const Ints &want)
{
    return describe_difference(got, want);
}

} // namespace nbx::test
