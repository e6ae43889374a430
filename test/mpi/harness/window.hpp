// A window of any flavour behind one interface, so that a test is written once for all four.
#pragma once

#include "harness/bytes.hpp"
#include "harness/handles.hpp"
#include "harness/mpi_memory.hpp"

#include <array>
#include <cstdint>
#include <iosfwd>
#include <span>

namespace nbx::test {

enum class Flavour : std::uint8_t { allocate, create, dynamic, shared };

inline constexpr std::array every_flavour{Flavour::allocate, Flavour::create, Flavour::dynamic,
                                          Flavour::shared};

std::ostream &operator<<(std::ostream &out, Flavour flavour);

bool alloc_mem_is_default();

struct WindowOptions {
    MPI_Comm comm = MPI_COMM_WORLD; // a shared window takes the part of it that is on this host
    int disp_unit = 1;              // always 1 in a dynamic window
    Hints hints{};
    // For a created or a dynamic window: it lies inside a block from MPI_Alloc_mem. NBX_TEST_ALLOC_MEM makes
    // that the default on two ranks in three.
    bool on_alloc_mem = alloc_mem_is_default();
};

class Window : Pinned {
public:
    // Collective. The memory is zeroed on every rank, and no epoch is open.
    Window(Flavour flavour, std::size_t bytes, const WindowOptions &options = {});
    ~Window();

    MPI_Win get() const { return win_; }
    MPI_Comm comm() const { return comm_.get(); }
    int rank() const { return rank_; }
    int ranks() const { return static_cast<int>(bases_.size()); }
    int right() const { return (rank_ + 1) % ranks(); }
    int left() const { return (rank_ + ranks() - 1) % ranks(); }
    std::size_t bytes() const { return bytes_; }
    void barrier() const { MPI_Barrier(comm()); }

    // The target displacement that is `offset` displacement units into a rank's memory.
    MPI_Aint at(int rank, std::size_t offset = 0) const
    {
        return bases_[rank] + static_cast<MPI_Aint>(offset);
    }

    // This rank's memory, for a test that does its own synchronisation.
    template <class T>
    std::span<T> local() const
    {
        return {static_cast<T *>(base_), bytes_ / sizeof(T)};
    }

    // Collective, outside any epoch: overwrites the start of this rank's memory.
    template <class T>
    void store(const std::vector<T> &values) const
    {
        copy_under_lock(base_, values.data(), values.size() * sizeof(T));
    }

    // Collective, outside any epoch: this rank's memory once every rank has got here.
    template <class T>
    std::vector<T> load() const
    {
        std::vector<T> values(bytes_ / sizeof(T));
        copy_under_lock(values.data(), base_, values.size() * sizeof(T));
        return values;
    }

private:
    void open(int disp_unit, MPI_Info info);
    void copy_under_lock(void *to, const void *from, std::size_t bytes) const;

    Flavour flavour_;
    std::size_t bytes_;
    Comm comm_;
    int rank_;
    Bytes own_memory_;
    MpiMemory mpi_memory_;
    void *base_ = nullptr;
    MPI_Win win_ = MPI_WIN_NULL;
    std::vector<MPI_Aint> bases_;
};

} // namespace nbx::test
