#pragma once

#include <cstddef>
#include <memory>
#include <mpi.h>

namespace nbx::test {

struct FreeMem {
    void operator()(std::byte *memory) const { MPI_Free_mem(memory); }
};

using MpiMemory = std::unique_ptr<std::byte[], FreeMem>;

inline MpiMemory alloc_mem(std::size_t bytes, MPI_Info info = MPI_INFO_NULL)
{
    std::byte *memory = nullptr;
    MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), info, static_cast<void *>(&memory));
    return MpiMemory{memory};
}

} // namespace nbx::test
