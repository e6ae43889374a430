// SPDX-License-Identifier: BSD-3-Clause
#include "test/unit/made_up_job.hpp"

#include "ompi/mca/osc/nbx/setup/lifetime.hpp"
#include "test/unit/process.hpp"
#include "test/unit/window_pair.hpp"

#include <fstream>

#include <malloc.h>

namespace nbx::osc::test {
namespace {

const MadeUpJob *current_job = nullptr;
std::uint32_t jobs = 0;

Runtime &runtime()
{
    return *nbx::test::started_runtime();
}

// The tests allow UCX only the loopback device, with which nbx would refuse any other host.
bool pretend_network(bool has_one)
{
    return std::exchange(const_cast<PeerAddress &>(runtime().self()).reaches_other_hosts, has_one);
}

} // namespace

std::size_t private_bytes()
{
    malloc_trim(0);
    std::ifstream summary{"/proc/self/smaps_rollup"};
    for (std::string word; summary >> word;) {
        if (std::size_t kibibytes = 0; word == "Anonymous:" && summary >> kibibytes) {
            return kibibytes << 10;
        }
    }
    throw std::runtime_error{"cannot read /proc/self/smaps_rollup"};
}

MadeUpJob::MadeUpJob(Plan plan)
    : plan{std::move(plan)}, job_{++jobs}, reached_other_hosts_{pretend_network(true)}
{
    current_job = this;
}

MadeUpJob::~MadeUpJob()
{
    const std::lock_guard locked{shared_engine().worker()};
    for (const auto &window : windows_) {
        window->close();
    }
    windows_.clear();
    pretend_network(reached_other_hosts_);
    current_job = nullptr;
}

const MadeUpJob &MadeUpJob::current()
{
    return *current_job;
}

// Multiplying by an odd number keeps the names distinct, and puts them in no order.
nbx_process_name_t MadeUpJob::process(int rank) const noexcept
{
    return rank == plan.own_rank ? runtime().self().name
                                 : nbx_process_name(job_, static_cast<std::uint32_t>(rank) * 2654435761U);
}

Selection MadeUpJob::select()
{
    Comm comm{handle()};
    Result<std::shared_ptr<Runtime>> started{nbx::test::started_runtime()};
    notes.clear();
    is_selecting_ = true;
    Selection selection = agree(comm, started, {false, false, plan.wants_host_tables});
    is_selecting_ = false;
    roots_table_ = {};
    return selection;
}

Window &MadeUpJob::create_window()
{
    Comm comm{handle()};
    nbx_parameters_t parameters{};
    parameters.shared.shortcuts = true;
    const nbx_creation_t call{nullptr,        handle(),       nullptr, MPI_WIN_FLAVOR_CREATE,
                              memory_.data(), memory_.size(), 1};
    auto outcome =
        osc::create_window(comm, call, parameters, osc::RemoteAtomics::automatic, runtime(), shared_engine());
    roots_table_ = {}; // the window must not depend on the keeper any more
    return *windows_.emplace_back(std::move(std::get<std::unique_ptr<Window>>(outcome)));
}

// Every rank has our own UCX addresses and shared heap, so that connecting and mapping work.
PeerAddress MadeUpJob::address_of_rank(int rank) const
{
    PeerAddress address = runtime().self();
    address.name = process(rank);
    if (rank >= plan.ranks_per_host) {
        address.kernel_id.front() = '?';
    }
    plan.alter(rank, address);
    return address;
}

void MadeUpJob::fill_rows(Bytes mine, std::byte *all, Blob (*pack)(const PeerAddress &)) const
{
    for (int rank = 0; rank < plan.ranks; ++rank) {
        std::byte *row = all + rank * mine.size();
        std::memcpy(row, mine.data(), mine.size());
        if (is_selecting_) {
            const Blob packed = pack(address_of_rank(rank));
            std::memcpy(row, packed.data(), std::min(packed.size(), mine.size()));
        } else {
            auto entry = load<WindowEntry>(row);
            entry.process = process(rank);
            store(row, entry);
        }
    }
}

void MadeUpJob::allgather(Bytes mine, std::byte *all)
{
    // With host tables, all that a selection gathers this way is the ranks' errors. The others have none.
    if (is_selecting_ && plan.wants_host_tables) {
        std::memcpy(all + plan.own_rank * mine.size(), mine.data(), mine.size());
    } else {
        fill_rows(mine, all, [](const PeerAddress &address) { return address.pack(); });
    }
}

void MadeUpJob::gather(Bytes mine, std::byte *all)
{
    const HostTable::Shape shape{static_cast<std::size_t>(plan.ranks), mine.size()};
    table_bytes = shape.bytes();
    if (plan.own_rank == 0) {
        fill_rows(mine, all, AddressBook::make_row);
        return;
    }
    roots_table_ = plan.keeper_shares ? HostTable::create_shared(shape) : HostTable{shape};
    fill_rows(mine, roots_table_.writable_rows(0, shape.rows).data(), AddressBook::make_row);
    store(roots_table_.writable_rows(0, 1).last(sizeof(FileAddress)).data(), roots_table_.address());
    if (is_selecting_) {
        AddressBook::index_by_name(roots_table_);
    }
}

void MadeUpJob::broadcast(std::span<std::byte> piece)
{
    if (plan.own_rank != 0) {
        const std::size_t rows = piece.size() / roots_table_.row(0).size();
        std::memcpy(piece.data(), roots_table_.writable_rows(next_row_, rows).data(), piece.size());
        next_row_ = (next_row_ + rows) % roots_table_.size();
    }
}

void MadeUpJob::note_collective()
{
    // Looking is slow, and the pieces of a broadcast are alike.
    if (collectives++ % 16 == 0) {
        peak_private_bytes = std::max(peak_private_bytes, private_bytes());
    }
}

} // namespace nbx::osc::test

using nbx::osc::test::MadeUpJob;

int nbx_comm_rank(ompi_communicator_t *comm)
{
    return MadeUpJob::from(comm).plan.own_rank;
}

int nbx_comm_size(ompi_communicator_t *comm)
{
    return MadeUpJob::from(comm).plan.ranks;
}

nbx_process_name_t nbx_comm_process(ompi_communicator_t *comm, int rank)
{
    return MadeUpJob::from(comm).process(rank);
}

void nbx_comm_host_name(ompi_communicator_t * /*comm*/, int /*rank*/, char *name, size_t /*capacity*/)
{
    *name = '\0';
}

int nbx_comm_allgather(ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each)
{
    MadeUpJob::from(comm).allgather({static_cast<const std::byte *>(mine), bytes_each},
                                    static_cast<std::byte *>(all));
    MadeUpJob::from(comm).note_collective();
    return MPI_SUCCESS;
}

int nbx_comm_gather(ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each)
{
    MadeUpJob::from(comm).gather({static_cast<const std::byte *>(mine), bytes_each},
                                 static_cast<std::byte *>(all));
    MadeUpJob::from(comm).note_collective();
    return MPI_SUCCESS;
}

int nbx_comm_broadcast(ompi_communicator_t *comm, void *bytes, size_t size)
{
    MadeUpJob::from(comm).broadcast({static_cast<std::byte *>(bytes), size});
    MadeUpJob::from(comm).note_collective();
    return MPI_SUCCESS;
}

// The other ranks vote as we do.
int nbx_comm_maximum(ompi_communicator_t *comm, int * /*values*/, size_t /*count*/)
{
    MadeUpJob::from(comm).note_collective();
    return MPI_SUCCESS;
}

bool nbx_comm_recall(ompi_communicator_t *comm, nbx_note_t note, int *value)
{
    const auto &notes = MadeUpJob::from(comm).notes;
    *value = notes.contains(note) ? notes.at(note) : 0;
    return notes.contains(note);
}

bool nbx_comm_remember(ompi_communicator_t *comm, nbx_note_t note, int value)
{
    MadeUpJob::from(comm).notes[note] = value;
    return true;
}

size_t nbx_local_processes(nbx_process_name_t *names, size_t capacity)
{
    const MadeUpJob &job = MadeUpJob::current();
    size_t count = 0;
    for (int rank = 0; rank < job.plan.ranks_per_host; ++rank) {
        if (rank != job.plan.own_rank && count++ < capacity) {
            names[count - 1] = job.process(rank);
        }
    }
    return count;
}
