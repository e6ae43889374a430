// SPDX-License-Identifier: BSD-3-Clause
// The process's one pool, and what it does at a fork.
#include "opal/mca/mpool/nbx/api/core.h"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/config/parameters.hpp"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/report/reporter.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"
#include "opal/mca/common/nbx/util/text.hpp"
#include "opal/mca/mpool/nbx/pool/fork_copy.hpp"
#include "opal/mca/mpool/nbx/pool/huge_pages.hpp"
#include "opal/mca/mpool/nbx/pool/pool.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <pthread.h>

using namespace nbx;
using namespace nbx::mpool;

namespace {

// A processor's TLB covers about this much in small pages, so up to here huge pages gain little.
constexpr std::size_t max_size_without_huge_pages = std::size_t{4} << 20;

struct ProcessPool {
    ProcessPool(const std::shared_ptr<HeapFile> &file, std::size_t max_size)
        : file{file}, heap{make_program_heap(file)}, max_size{max_size}
    {
    }

    std::shared_ptr<HeapFile> file;
    SharedHeap &heap;
    const std::size_t max_size;
    std::mutex mutex;
    Pool pool{heap};
    std::optional<ForkCopy> fork_copy;
    bool is_in_child = false; // the heap's file is the parent's, so the pool must not change
};

constinit Log verbose_log{"mpool/nbx"};
std::optional<Reason> mistake_in_parameters;
// Never destroyed, like its heap.
std::atomic<ProcessPool *> process_pool{nullptr};

void before_fork() noexcept
try {
    ProcessPool &own = *process_pool;
    own.mutex.lock();
    if (!own.is_in_child) {
        own.fork_copy.emplace(own.heap, *own.file);
    }
} catch (const std::bad_alloc &) {
    return; // the child does without the memory
}

void after_fork_in_parent() noexcept
{
    ProcessPool &own = *process_pool;
    own.fork_copy.reset();
    own.mutex.unlock();
}

void after_fork_in_child() noexcept
{
    ProcessPool &own = *process_pool;
    own.is_in_child = true;
    if (own.fork_copy) {
        own.fork_copy->install();
    }
    after_fork_in_parent();
}

std::size_t choose_max_size(std::size_t wanted)
{
    if (wanted != 0 || !HugePageSettings::of_process().favour_malloc()) {
        return wanted != 0 ? wanted : SIZE_MAX;
    }
    verbose_log.remark("blocks above " + name_size(max_size_without_huge_pages) +
                       " come from malloc, which has huge pages here while shared memory has none; "
                       "mpool_nbx_max_size changes that");
    return max_size_without_huge_pages;
}

void make_pool(const nbx_mpool_parameters_t &parameters)
{
    verbose_log.set_level(parameters.verbose);
    if (mistake_in_parameters) {
        report_once(mention, "mpool/nbx carries on",
                    {*mistake_in_parameters,
                     {{static_cast<int>(nbx_rank_in_job(nbx_own_name()))}, {nbx_host_name()}}});
    }
    // The heap's file also holds the windows, which have no malloc to fall back on.
    if (limit_on(Limit::file_size)) {
        verbose_log.remark("MPI_Alloc_mem uses malloc, because of " + name_limit(Limit::file_size));
        return;
    }
    const auto file = HeapFile::of_process();
    if (!file) {
        verbose_log.remark(
            text("MPI_Alloc_mem uses malloc: ", file.reason().step, ": ", file.reason().words));
        return;
    }
    verbose_log.remark("MPI_Alloc_mem uses the shared heap");
    process_pool = new ProcessPool{*file, choose_max_size(parameters.max_size)};
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void *allocate_from_pool(std::size_t size, std::size_t alignment) noexcept
try {
    ProcessPool &own = *process_pool;
    const std::lock_guard lock{own.mutex};
    return size > own.max_size || own.is_in_child || !std::has_single_bit(alignment)
               ? nullptr
               : own.pool.allocate(size, alignment);
} catch (const std::bad_alloc &) {
    return nullptr;
}

bool free_to_pool(void *block) noexcept
{
    ProcessPool &own = *process_pool;
    const std::lock_guard lock{own.mutex};
    return own.is_in_child ? own.pool.owns(block) : own.pool.free(block);
}

} // namespace

void nbx_mpool_register_table(const nbx_parameter_table_t *table)
{
    mistake_in_parameters = register_parameters(*table);
}

bool nbx_mpool_start(const nbx_mpool_parameters_t *parameters)
try {
    static std::once_flag once;
    if (process_pool == nullptr && is_program_heap_wanted()) {
        std::call_once(once, make_pool, *parameters);
    }
    return process_pool != nullptr;
} catch (const std::exception &) {
    return false;
}

void *nbx_mpool_allocate(size_t size, size_t alignment)
{
    alignment = std::max(alignment, alignof(std::max_align_t));
    void *block = allocate_from_pool(size, alignment);
    return block != nullptr || posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

void nbx_mpool_free(void *block)
{
    if (!free_to_pool(block)) {
        std::free(block);
    }
}

bool nbx_mpool_trim(void)
{
    ProcessPool *own = process_pool;
    if (own != nullptr && !own->is_in_child) {
        const std::lock_guard lock{own->mutex};
        own->pool.release_empty_slabs();
    }
    return own != nullptr;
}
