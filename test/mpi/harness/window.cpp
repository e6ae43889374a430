#include "harness/window.hpp"

#include <cstdlib>
#include <cstring>
#include <ostream>

namespace nbx::test {

std::ostream &operator<<(std::ostream &out, Flavour flavour)
{
    static constexpr std::array names{"allocate", "create", "dynamic", "shared"};
    return out << names.at(static_cast<std::size_t>(flavour));
}

bool alloc_mem_is_default()
{
    return std::getenv("NBX_TEST_ALLOC_MEM") != nullptr && rank_in(MPI_COMM_WORLD) % 3 != 2;
}

Window::Window(Flavour flavour, std::size_t bytes, const WindowOptions &options)
    : flavour_{flavour}, bytes_{bytes}, comm_{flavour == Flavour::shared ? Comm::same_host(options.comm)
                                                                         : Comm::borrowed(options.comm)},
      rank_{rank_in(comm())}
{
    const bool brings_memory = flavour == Flavour::create || flavour == Flavour::dynamic;
    if (brings_memory && options.on_alloc_mem) {
        constexpr std::size_t margin = 48;
        mpi_memory_ = alloc_mem(bytes + 2 * margin);
        base_ = &mpi_memory_[margin];
    } else if (brings_memory) {
        own_memory_.resize(bytes);
        base_ = own_memory_.data();
    }
    open(options.disp_unit, Info{options.hints}.get());
    if (bytes != 0) {
        std::memset(base_, 0, bytes);
    }
    // Also the barrier after which every rank's memory is attached and zeroed.
    bases_ = gather_from_all(flavour == Flavour::dynamic ? address_of(base_) : 0, comm());
}

Window::~Window()
{
    if (flavour_ == Flavour::dynamic) {
        barrier();
        if (bytes_ != 0) {
            MPI_Win_detach(win_, base_);
        }
    }
    MPI_Win_free(&win_);
}

void Window::open(int disp_unit, MPI_Info info)
{
    const auto size = static_cast<MPI_Aint>(bytes_);
    void *const base_out = static_cast<void *>(&base_);
    switch (flavour_) {
    case Flavour::allocate: MPI_Win_allocate(size, disp_unit, info, comm(), base_out, &win_); break;
    case Flavour::shared: MPI_Win_allocate_shared(size, disp_unit, info, comm(), base_out, &win_); break;
    case Flavour::create: MPI_Win_create(base_, size, disp_unit, info, comm(), &win_); break;
    case Flavour::dynamic:
        MPI_Win_create_dynamic(info, comm(), &win_);
        if (size != 0) {
            MPI_Win_attach(win_, base_, size);
        }
        break;
    }
}

void Window::copy_under_lock(void *to, const void *from, std::size_t bytes) const
{
    barrier();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_, 0, win_);
    if (bytes != 0) {
        std::memcpy(to, from, bytes);
    }
    MPI_Win_unlock(rank_, win_);
    barrier();
}

} // namespace nbx::test
