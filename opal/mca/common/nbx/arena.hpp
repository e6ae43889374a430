// SPDX-License-Identifier: BSD-3-Clause
// Shared memory. Each process has one anonymous file, from which all its windows and mailboxes take blocks.
#pragma once

#include "opal/mca/common/nbx/descriptor.hpp"
#include "opal/mca/common/nbx/reason.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace nbx {

// The part of the file that is mapped in one piece.
struct Extent {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
};

// Where another process finds a block.
struct BlockAddress {
    Extent extent;
    std::uint64_t offset = 0;

    explicit operator bool() const noexcept { return extent.size != 0; }
};

// Points into a mapping and keeps it alive.
using SharedBytes = std::shared_ptr<std::byte>;

class Arena;

// Zeroed shared memory, which goes back to its arena when destroyed.
class Block {
public:
    Block() = default;
    Block(Block &&) noexcept = default;
    Block &operator=(Block &&other) noexcept;
    ~Block();

    std::byte *data() const noexcept { return data_.get(); }
    const BlockAddress &address() const noexcept { return address_; }

private:
    friend class Arena;

    Arena *arena_ = nullptr;
    SharedBytes data_;
    BlockAddress address_;
    std::size_t size_ = 0;
};

// Small blocks share slabs, which stay mapped here and in the neighbours, so a short-lived window costs no
// system call. A large block has an extent of its own, whose pages return to the system with it.
class Arena {
public:
    static constexpr std::size_t slab_size = std::size_t{4} << 20;
    static constexpr std::size_t largest_pooled = std::size_t{256} << 10;

    static Result<std::unique_ptr<Arena>> create();

    FileAddress address() const noexcept { return file_.address(); }
    // `alignment` is a power of two. Every block starts on a cache line at least.
    Result<Block> allocate(std::size_t size, std::size_t alignment = 1);

private:
    friend class Block;
    struct Place {
        SharedBytes data;
        BlockAddress address;
    };

    Result<Place> grow(std::size_t size);
    Result<Place> take_pooled(std::size_t size);
    Result<Place> take_extent(std::size_t size, std::size_t alignment);
    void release(Block &block) noexcept;

    std::mutex mutex_;
    Descriptor file_;
    std::uint64_t file_size_ = 0;
    Place slab_; // the unused rest of the newest slab
    std::map<std::size_t, std::vector<Place>> spare_by_size_;
};

// A neighbour's arena.
class ArenaView {
public:
    explicit ArenaView(const FileAddress &file) noexcept : file_{file} {}

    Result<SharedBytes> map(const BlockAddress &block);

private:
    std::mutex mutex_;
    FileAddress file_;
    std::map<std::uint64_t, SharedBytes> slabs_;
};

} // namespace nbx
