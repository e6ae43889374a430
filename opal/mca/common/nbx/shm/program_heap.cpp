// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/program_heap.hpp"
#include "opal/mca/common/nbx/glue/services.h"

#include <atomic>

namespace nbx {
namespace {

std::atomic<bool> is_wanted{false};
// Never destroyed: as with malloc, the program may use its memory after MPI_Finalize, and during exit.
std::atomic<SharedHeap *> program_heap{nullptr};

} // namespace

void ask_for_program_heap(bool has_shortcuts) noexcept
{
    is_wanted = has_shortcuts && nbx_local_peer_count() != 0;
}

bool is_program_heap_wanted() noexcept
{
    return is_wanted;
}

SharedHeap &make_program_heap(std::shared_ptr<HeapFile> file)
{
    program_heap = new SharedHeap{std::move(file), SharedHeap::InChild::unmapped};
    return *program_heap;
}

BlockAddress locate_in_program_heap(const void *start, std::size_t size)
{
    SharedHeap *heap = program_heap;
    return heap != nullptr && size != 0 ? heap->locate(start, size) : BlockAddress{};
}

} // namespace nbx
