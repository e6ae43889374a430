// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/file_address.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <cassert>
#include <memory>
#include <optional>

namespace nbx {

// Rows of one length, which are written once and then only read. One process of a host, the keeper, can
// write them for all the others.
//
// A shared table is an anonymous file of its own, and not a block of the shared heap. The kernel then keeps
// it until its last reader unmaps it, and a reader may outlast the keeper's window, or its whole runtime.
class HostTable {
public:
    struct Shape {
        std::size_t rows = 0;
        std::size_t stride = 0; // a multiple of `row_alignment`

        std::size_t bytes() const noexcept { return rows * stride; }
    };
    static constexpr std::size_t row_alignment = 8;

    HostTable() = default;
    // A private table, of zeros.
    explicit HostTable(const Shape &shape) : shape_{shape}, private_(shape.bytes()) {}

    // A table of zeros that other processes can open, or a private one if the system refuses that.
    static HostTable create_shared(const Shape &shape);
    // Maps a keeper's table for reading.
    static std::optional<HostTable> open(const FileAddress &address, const Shape &shape);

    // For open(), until seal(). A private table's address opens nothing.
    FileAddress address() const noexcept { return file_ ? address_of_file(file_) : FileAddress{}; }
    // Gives up the descriptor, once all readers have opened the table.
    void seal() noexcept { file_ = {}; }
    // Takes a shared table's pages out of this process's resident set. They return as they are read. Batch
    // systems that add up resident sets would otherwise count the table once for each reader.
    void evict() const noexcept;

    bool is_shared() const noexcept { return mapping_ != nullptr; }
    std::size_t size() const noexcept { return shape_.rows; }
    Bytes row(std::size_t index) const noexcept
    {
        assert(index < size());
        return {(is_shared() ? mapping_.get() : private_.data()) + index * shape_.stride, shape_.stride};
    }
    // Not for a table from open().
    std::span<std::byte> writable_rows(std::size_t first, std::size_t count) noexcept
    {
        assert(first + count <= size());
        return {(is_shared() ? mapping_.get() : private_.data()) + first * shape_.stride,
                count * shape_.stride};
    }

private:
    struct Unmap {
        std::size_t bytes;
        void operator()(std::byte *start) const noexcept;
    };

    static std::optional<HostTable> map(const Descriptor &file, const Shape &shape, int protection);

    Shape shape_;
    Blob private_;
    std::unique_ptr<std::byte, Unmap> mapping_{nullptr, Unmap{0}};
    Descriptor file_;
};

} // namespace nbx
