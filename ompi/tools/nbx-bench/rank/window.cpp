// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/window.hpp"

#include <cstdlib>
#include <new>
#include <utility>

#include <unistd.h>

namespace nbx::bench {

long *allocate_words(std::size_t words)
{
    void *memory = nullptr;
    if (posix_memalign(&memory, getpagesize(), words * sizeof(long)) != 0) {
        throw std::bad_alloc{};
    }
    return static_cast<long *>(memory);
}

Window::Window(const Team &team, Flavour flavour, std::size_t words)
    : flavour_{flavour}, rank_{team.rank}, words_{words}
{
    const auto bytes = static_cast<MPI_Aint>(words * sizeof(long));
    if (flavour == Flavour::allocate) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base_, &win_);
        return;
    }
    if (flavour != Flavour::allocmem) {
        base_ = allocate_words(words);
    } else if (MPI_Alloc_mem(bytes, MPI_INFO_NULL, &base_) != MPI_SUCCESS) {
        throw std::bad_alloc{};
    }
    if (flavour != Flavour::dynamic) {
        MPI_Win_create(base_, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
    } else if (MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win_) == MPI_SUCCESS) {
        attach(team, bytes);
    }
}

void Window::attach(const Team &team, MPI_Aint bytes)
{
    MPI_Win_attach(win_, base_, bytes);
    MPI_Aint own = 0;
    MPI_Get_address(base_, &own);
    bases_.resize(team.size);
    MPI_Allgather(&own, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
}

Window::~Window()
{
    if (is_open()) {
        if (flavour_ == Flavour::dynamic) {
            MPI_Win_detach(win_, base_);
        }
        MPI_Win_free(&win_);
    }
    if (flavour_ == Flavour::allocmem) {
        MPI_Free_mem(base_);
    } else if (flavour_ != Flavour::allocate) {
        std::free(base_);
    }
}

long Window::refill(std::size_t words, long value) const
{
    long sum = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_, 0, win_);
    for (long &word : memory().first(words)) {
        sum += std::exchange(word, value);
    }
    MPI_Win_unlock(rank_, win_);
    MPI_Barrier(MPI_COMM_WORLD);
    return sum;
}

} // namespace nbx::bench
