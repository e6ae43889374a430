// SPDX-License-Identifier: BSD-3-Clause
// What each predefined operation does to two values.
#pragma once

#include <type_traits>

namespace nbx::osc::operators {

// std::complex is specified for three types only.
template <typename T>
struct Complex {
    T real;
    T imaginary;

    Complex operator+(const Complex &other) const noexcept
    {
        return {static_cast<T>(real + other.real), static_cast<T>(imaginary + other.imaginary)};
    }
    Complex operator*(const Complex &other) const noexcept
    {
        return {static_cast<T>(real * other.real - imaginary * other.imaginary),
                static_cast<T>(real * other.imaginary + imaginary * other.real)};
    }
};

// As it travels: without padding.
template <typename Value, typename Index>
struct [[gnu::packed]] Pair {
    Value value;
    Index index;
};

// A narrow unsigned type would be promoted to int, whose overflow is undefined.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(unsigned), unsigned, T>;

inline constexpr auto max = []<typename T>(T a, T b) { return b > a ? b : a; };
inline constexpr auto min = []<typename T>(T a, T b) { return b < a ? b : a; };
inline constexpr auto sum = []<typename T>(T a, T b) { return static_cast<T>(a + b); };
inline constexpr auto product = []<typename T>(T a, T b) { return static_cast<T>(Wide<T>(a) * Wide<T>(b)); };
inline constexpr auto logical_and = []<typename T>(T a, T b) { return static_cast<T>(a != 0 && b != 0); };
inline constexpr auto logical_or = []<typename T>(T a, T b) { return static_cast<T>(a != 0 || b != 0); };
inline constexpr auto logical_xor = []<typename T>(T a, T b) { return static_cast<T>((a != 0) != (b != 0)); };
inline constexpr auto bit_and = []<typename T>(T a, T b) { return static_cast<T>(a & b); };
inline constexpr auto bit_or = []<typename T>(T a, T b) { return static_cast<T>(a | b); };
inline constexpr auto bit_xor = []<typename T>(T a, T b) { return static_cast<T>(a ^ b); };

inline constexpr auto max_location = []<typename T>(T a, T b) {
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
};
inline constexpr auto min_location = []<typename T>(T a, T b) {
    return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
};

} // namespace nbx::osc::operators
