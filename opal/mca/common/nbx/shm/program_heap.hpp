// SPDX-License-Identifier: BSD-3-Clause
// The shared heap from which mpool/nbx serves MPI_Alloc_mem. It lies in the same file as the runtime's heap,
// so local peers map it in the same way, but it needs no runtime and lasts as long as the process.
#pragma once

#include "opal/mca/common/nbx/shm/heap.hpp"

namespace nbx {

// A component that profits from the heap says so when it starts. Until then, and without local peers, the
// program is better off with malloc.
void ask_for_program_heap(bool has_shortcuts) noexcept;
bool is_program_heap_wanted() noexcept;

// Only mpool/nbx calls this, and only once.
SharedHeap &make_program_heap(std::shared_ptr<HeapFile> file);

// Where local peers find this memory, or an empty address if it is not in the heap.
BlockAddress locate_in_program_heap(const void *start, std::size_t size);

} // namespace nbx
