// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/host_log.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

#include <mutex>

#include <pthread.h>
#include <sys/mman.h>

namespace nbx::osc::check {

struct HostLog::Shared {
    void lock() noexcept { pthread_mutex_lock(&mutex); }
    void unlock() noexcept { pthread_mutex_unlock(&mutex); }

    pthread_mutex_t mutex;
    bool is_closed;
    std::size_t used;
    std::array<std::byte, 1 << 20> entries;
};

void HostLog::Unmap::operator()(Shared *shared) const noexcept
{
    munmap(shared, sizeof *shared);
}

void HostLog::map(const Descriptor &file) noexcept
{
    void *start = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    shared_.reset(start != MAP_FAILED ? static_cast<Shared *>(start) : nullptr);
}

HostLog HostLog::create()
{
    HostLog log;
    // Growing a file past this limit raises SIGXFSZ.
    if (limit_on(Limit::file_size).value_or(sizeof(Shared)) >= sizeof(Shared)) {
        log.file_ = Descriptor{memfd_create("nbx-events", MFD_CLOEXEC)};
    }
    if (log.file_ && ftruncate(log.file_.get(), sizeof(Shared)) == 0) {
        log.map(log.file_);
    }
    if (!log) {
        return {};
    }
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&log.shared_->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return log;
}

HostLog HostLog::open(const FileAddress &address)
{
    HostLog log;
    if (const auto file = reopen(address)) {
        log.map(*file);
    }
    return log;
}

bool HostLog::try_append(Rank rank, Bytes body, bool is_awaited) noexcept
{
    if (shared_ == nullptr) {
        return false;
    }
    const std::lock_guard lock{*shared_};
    if (shared_->is_closed || sizeof(EntryHeader) + body.size() > shared_->entries.size() - shared_->used) {
        return false;
    }
    std::byte *end = shared_->entries.data() + shared_->used;
    store(end, EntryHeader{rank, static_cast<std::uint32_t>(body.size()), is_awaited});
    std::copy(body.begin(), body.end(), end + sizeof(EntryHeader));
    shared_->used += sizeof(EntryHeader) + body.size();
    return true;
}

void HostLog::take_all(Blob &entries)
{
    entries.clear();
    if (shared_ != nullptr) {
        const std::lock_guard lock{*shared_};
        entries.assign(shared_->entries.begin(), shared_->entries.begin() + shared_->used);
        shared_->used = 0;
    }
}

void HostLog::close() noexcept
{
    if (shared_ != nullptr) {
        const std::lock_guard lock{*shared_};
        shared_->is_closed = true;
    }
}

} // namespace nbx::osc::check
