// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/selection.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

#include <functional>
#include <map>

namespace nbx::osc::test {

// A communicator of which this process is one rank. The collectives make up what the others would send, from
// our own address and window entry, so the real selection and creation run at any size.
class MadeUpJob : Immovable {
public:
    struct Plan {
        int ranks = 0;
        int ranks_per_host = 0;
        int own_rank = 0; // on the first host
        bool wants_host_tables = true;
        bool keeper_shares = true;
        std::function<void(int rank, PeerAddress &)> alter = [](int, PeerAddress &) {};
    };

    explicit MadeUpJob(Plan plan);
    ~MadeUpJob();

    Selection select();
    // Without the worker lock. The window lives as long as the job.
    Window &create_window();

    // What the fake glue calls.
    static MadeUpJob &from(ompi_communicator_t *comm) { return *reinterpret_cast<MadeUpJob *>(comm); }
    static const MadeUpJob &current();
    nbx_process_name_t process(int rank) const noexcept;
    void allgather(Bytes mine, std::byte *all);
    void gather(Bytes mine, std::byte *all);
    void broadcast(std::span<std::byte> piece);
    void note_collective();

    Plan plan;
    std::map<nbx_note_t, int> notes;
    int collectives = 0;
    std::size_t table_bytes = 0;        // of the latest gather
    std::size_t peak_private_bytes = 0; // of those seen during a collective

private:
    ompi_communicator_t *handle() noexcept { return reinterpret_cast<ompi_communicator_t *>(this); }
    PeerAddress address_of_rank(int rank) const;
    void fill_rows(Bytes mine, std::byte *all, Blob (*pack)(const PeerAddress &)) const;

    std::uint32_t job_;
    bool reached_other_hosts_;
    bool is_selecting_ = false;
    HostTable roots_table_; // if we are not the root
    std::size_t next_row_ = 0;
    std::array<std::byte, 64> memory_{};
    std::vector<std::unique_ptr<Window>> windows_;
};

// The resident memory of this process that no other can share.
std::size_t private_bytes();

} // namespace nbx::osc::test
