// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/mpool/nbx/pool/fork_copy.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace nbx::mpool {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;

std::byte *copy_of(const HeapFile &file, const SharedHeap::Mapping &chunk) noexcept
{
    void *copy =
        mmap(nullptr, chunk.extent.size, read_write, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED) {
        return nullptr;
    }
    // Reading through the file also works where the program has protected a page.
    file.each_touched_run(chunk.extent, [&](std::uint64_t offset, std::uint64_t size) {
        [[maybe_unused]] const ssize_t copied =
            pread(file.descriptor().get(), static_cast<std::byte *>(copy) + offset, size,
                  static_cast<off_t>(chunk.extent.start + offset));
    });
    return static_cast<std::byte *>(copy);
}

} // namespace

void ForkCopy::Unmap::operator()(std::byte *start) const noexcept
{
    munmap(start, size);
}

ForkCopy::ForkCopy(SharedHeap &heap, const HeapFile &file) : file_{file}
{
    std::uint64_t touched = 0;
    const auto mappings = heap.mappings();
    for (const SharedHeap::Mapping &chunk : mappings) {
        file.each_touched_run(chunk.extent,
                              [&](std::uint64_t /*offset*/, std::uint64_t size) { touched += size; });
    }
    chunks_.reserve(mappings.size());
    for (const SharedHeap::Mapping &chunk : mappings) {
        chunks_.push_back(
            {chunk,
             {touched <= max_copied_bytes ? copy_of(file, chunk) : nullptr, Unmap{chunk.extent.size}}});
    }
}

// If this fails, the child has no memory there, which still keeps the parent's safe.
void ForkCopy::install() noexcept
{
    for (auto &[original, copy] : chunks_) {
        const std::size_t size = original.extent.size;
        if (copy != nullptr) {
            mremap(copy.release(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, original.start);
        } else {
            static_cast<void>(mmap(original.start, size, read_write, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
                                   file_.descriptor().get(), static_cast<off_t>(original.extent.start)));
        }
    }
}

} // namespace nbx::mpool
