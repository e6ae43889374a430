// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/heap_file.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {

Result<std::shared_ptr<HeapFile>> HeapFile::create()
{
    auto created = std::make_shared<HeapFile>();
    created->file_ = Descriptor{memfd_create("nbx", MFD_CLOEXEC)};
    if (!created->file_) {
        return system_failure("creating shared memory");
    }
    if (fchmod(created->file_.get(), S_IRUSR | S_IWUSR) != 0) {
        return system_failure("making shared memory private to this user");
    }
    created->free_.give({0, INT64_MAX});
    return created;
}

Result<std::shared_ptr<HeapFile>> HeapFile::of_process()
{
    static std::mutex mutex;
    static std::weak_ptr<HeapFile> alive;
    const std::lock_guard lock{mutex};
    if (auto file = alive.lock()) {
        return file;
    }
    auto file = create();
    if (file) {
        alive = *file;
    }
    return file;
}

Result<Extent> HeapFile::take(std::uint64_t size)
{
    const std::lock_guard lock{mutex_};
    const Extent extent{free_.take(size).value_or(INT64_MAX), size};
    if (auto failure = extend_to(extent.end())) {
        free_.give(extent);
        return *failure;
    }
    return extent;
}

void HeapFile::give(const Extent &extent)
{
    const std::lock_guard lock{mutex_};
    free_.give(extent);
}

bool HeapFile::punch_hole(const Extent &pages) const noexcept
{
    return fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(pages.start),
                     static_cast<off_t>(pages.size)) == 0;
}

std::optional<Reason> HeapFile::extend_to(std::uint64_t size)
{
    if (size <= size_) {
        return std::nullopt;
    }
    // Growing a file past this limit raises SIGXFSZ.
    if (size > limit_on(Limit::file_size).value_or(size)) {
        return Reason{Cause::file_size_limit, "growing shared memory", "it needs " + name_size(size),
                      name_limit(Limit::file_size)};
    }
    if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) {
        return system_failure("growing shared memory by " + name_size(size - size_));
    }
    size_ = size;
    return std::nullopt;
}

Extent HeapFile::first_data_in(const Extent &range) const noexcept
{
    // A failure is -1, and so lies beyond any range.
    const auto seek = [&](std::uint64_t from, int what) {
        return std::min(static_cast<std::uint64_t>(lseek(file_.get(), static_cast<off_t>(from), what)),
                        range.end());
    };
    const std::uint64_t start = range.size == 0 ? range.end() : seek(range.start, SEEK_DATA);
    return {start, start == range.end() ? 0 : seek(start, SEEK_HOLE) - start};
}

} // namespace nbx
