// SPDX-License-Identifier: BSD-3-Clause
// Serialisation. Values travel as raw bytes, since all ranks of a job have one byte order and word size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace nbx {

using Bytes = std::span<const std::byte>;
using Blob = std::vector<std::byte>;

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

// Neither a message nor a user's buffer promises alignment, so values move through memcpy.
template <Plain T>
T load(const void *from) noexcept
{
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <Plain T>
void store(void *to, const T &value) noexcept
{
    std::memcpy(to, &value, sizeof value);
}

template <Plain T>
Bytes bytes_of(const T &value) noexcept
{
    return std::as_bytes(std::span{&value, 1});
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) noexcept
{
    return (value + unit - 1) / unit * unit;
}

class Packer {
public:
    template <Plain T>
    void operator()(const T &value)
    {
        append(bytes_of(value));
    }
    void operator()(const std::string &text) { sequence(std::span{text}); }
    template <Plain T>
    void operator()(const std::vector<T> &values)
    {
        sequence(std::span{values});
    }
    template <typename T>
    void operator()(const std::vector<T> &values)
    {
        (*this)(static_cast<std::uint32_t>(values.size()));
        for (const T &value : values) {
            (*this)(value);
        }
    }
    template <typename One, typename Two, typename... More>
    void operator()(const One &one, const Two &two, const More &...more)
    {
        (*this)(one);
        (*this)(two, more...);
    }
    Blob take() noexcept { return std::move(blob_); }

private:
    template <typename T>
    void sequence(std::span<T> values)
    {
        (*this)(static_cast<std::uint32_t>(values.size()));
        append(std::as_bytes(values));
    }
    void append(Bytes bytes) { blob_.insert(blob_.end(), bytes.begin(), bytes.end()); }

    Blob blob_;
};

// Reads what a Packer wrote. Past the end it yields empty values, and ok() turns false.
class Unpacker {
public:
    explicit Unpacker(Bytes bytes) noexcept : rest_{bytes} {}

    template <Plain T>
    void operator()(T &value) noexcept
    {
        const Bytes bytes = take(sizeof value);
        value = ok_ ? load<T>(bytes.data()) : T{};
    }
    void operator()(std::string &text) { sequence(text); }
    template <typename T>
    void operator()(std::vector<T> &values)
    {
        sequence(values);
    }

    template <typename One, typename Two, typename... More>
    void operator()(One &one, Two &two, More &...more)
    {
        (*this)(one);
        (*this)(two, more...);
    }
    Bytes take(std::size_t size) noexcept
    {
        ok_ = ok_ && size <= rest_.size();
        const Bytes taken = rest_.first(ok_ ? size : 0);
        rest_ = rest_.subspan(taken.size());
        return taken;
    }
    Bytes rest() const noexcept { return rest_; }
    bool ok() const noexcept { return ok_; }

private:
    template <typename Sequence>
    void sequence(Sequence &values)
    {
        std::uint32_t count = 0;
        (*this)(count);
        ok_ = ok_ && count <= rest_.size();
        values.resize(ok_ ? count : 0);
        for (auto &value : values) {
            (*this)(value);
        }
    }

    Bytes rest_;
    bool ok_ = true;
};

} // namespace nbx
