// One int of one rank's window, for tests about synchronisation. Each call needs a passive epoch.
#pragma once

#include "harness/window.hpp"

namespace nbx::test {

class Cell {
public:
    Cell(const Window &window, int rank, std::size_t index = 0)
        : win_{window.get()}, rank_{rank}, at_{window.at(rank, index * sizeof(int))}
    {
    }

    // These three flush, so the operation is complete at the target when they return.
    void put(int value) const
    {
        MPI_Put(&value, 1, MPI_INT, rank_, at_, 1, MPI_INT, win_);
        MPI_Win_flush(rank_, win_);
    }

    int get() const
    {
        int value = -1;
        MPI_Get(&value, 1, MPI_INT, rank_, at_, 1, MPI_INT, win_);
        MPI_Win_flush(rank_, win_);
        return value;
    }

    int fetch_and(MPI_Op op, int operand = 0) const
    {
        int old = -1;
        MPI_Fetch_and_op(&operand, &old, MPI_INT, rank_, at_, op, win_);
        MPI_Win_flush(rank_, win_);
        return old;
    }

private:
    MPI_Win win_;
    int rank_;
    MPI_Aint at_;
};

} // namespace nbx::test
