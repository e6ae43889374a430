// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/watchpoint.hpp"

#include "opal/mca/common/nbx/util/bytes.hpp"

#include <atomic>

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

namespace nbx::osc::check {
namespace {

// Other processors may also stop at an access that is merely near the word.
#ifdef __x86_64__
constexpr int max_watchpoints = 4;
#else
constexpr int max_watchpoints = 0;
#endif

std::atomic<int> watchpoints{0};

// A page of header, and one of samples.
std::size_t log_size() noexcept
{
    return 2 * static_cast<std::size_t>(getpagesize());
}

std::uint64_t word_size(Address border, const Block &block) noexcept
{
    std::uint64_t size = 8;
    while (size > block.size() || border % size != 0) {
        size /= 2;
    }
    return size;
}

} // namespace

Block Watchpoint::first_word(const Block &block) noexcept
{
    return {block.start, block.start + word_size(block.start, block)};
}

Block Watchpoint::last_word(const Block &block) noexcept
{
    return {block.end - word_size(block.end, block), block.end};
}

std::unique_ptr<Watchpoint> Watchpoint::set(const Block &word)
{
    if (watchpoints >= max_watchpoints) {
        return nullptr;
    }
    perf_event_attr wanted{};
    wanted.type = PERF_TYPE_BREAKPOINT;
    wanted.size = sizeof wanted;
    wanted.bp_type = HW_BREAKPOINT_RW;
    wanted.bp_addr = word.start;
    wanted.bp_len = word.size();
    wanted.sample_period = 1;
    wanted.sample_type = PERF_SAMPLE_IP;
    wanted.exclude_kernel = 1;
    wanted.exclude_hv = 1;
    Descriptor event{
        static_cast<int>(syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC))};
    void *log =
        event ? mmap(nullptr, log_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0) : MAP_FAILED;
    if (log == MAP_FAILED) {
        return nullptr;
    }
    ++watchpoints;
    return std::make_unique<Watchpoint>(word, std::move(event), log);
}

Watchpoint::~Watchpoint()
{
    munmap(log_, log_size());
    --watchpoints;
}

// We never consume the log, so it does not wrap.
std::vector<std::uintptr_t> Watchpoint::hits() const
{
    const auto *page = static_cast<const perf_event_mmap_page *>(log_);
    const std::uint64_t size =
        std::min<std::uint64_t>(__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), page->data_size);
    std::vector<std::uintptr_t> addresses;
    for (Unpacker unpack{Bytes{static_cast<const std::byte *>(log_) + page->data_offset, size}};
         !unpack.rest().empty();) {
        perf_event_header header{};
        unpack(header);
        const Bytes body = unpack.take(header.size - sizeof header);
        if (!unpack.ok()) {
            break;
        }
        if (header.type == PERF_RECORD_SAMPLE) {
            addresses.push_back(load<std::uint64_t>(body.data()) - 1); // the trap comes after the instruction
        }
    }
    return addresses;
}

} // namespace nbx::osc::check
