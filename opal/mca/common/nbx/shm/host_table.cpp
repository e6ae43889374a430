// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/host_table.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

#include <utility>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {
namespace {

Descriptor create_file(std::size_t bytes)
{
    // Growing a file past this limit raises SIGXFSZ.
    if (bytes > limit_on(Limit::file_size).value_or(bytes)) {
        return {};
    }
    Descriptor file{memfd_create("nbx-table", MFD_CLOEXEC)};
    if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
        return {};
    }
    return file;
}

bool has_size(const Descriptor &file, std::size_t bytes) noexcept
{
    struct stat status {};
    return fstat(file.get(), &status) == 0 && std::cmp_equal(status.st_size, bytes);
}

} // namespace

HostTable HostTable::create_shared(const Shape &shape)
{
    Descriptor file = create_file(shape.bytes());
    auto table = file ? map(file, shape, PROT_READ | PROT_WRITE) : std::nullopt;
    if (!table) {
        return HostTable{shape};
    }
    table->file_ = std::move(file);
    return std::move(*table);
}

std::optional<HostTable> HostTable::open(const FileAddress &address, const Shape &shape)
{
    const auto file = reopen(address);
    return file && has_size(*file, shape.bytes()) ? map(*file, shape, PROT_READ) : std::nullopt;
}

std::optional<HostTable> HostTable::map(const Descriptor &file, const Shape &shape, int protection)
{
    void *start = mmap(nullptr, shape.bytes(), protection, MAP_SHARED, file.get(), 0);
    if (start == MAP_FAILED) {
        return std::nullopt;
    }
    HostTable table;
    table.shape_ = shape;
    table.mapping_ = {static_cast<std::byte *>(start), Unmap{shape.bytes()}};
    return table;
}

void HostTable::evict() const noexcept
{
    if (is_shared()) {
        madvise(mapping_.get(), shape_.bytes(), MADV_DONTNEED);
    }
}

void HostTable::Unmap::operator()(std::byte *start) const noexcept
{
    munmap(start, bytes);
}

} // namespace nbx
