// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/host_table.hpp"
#include "opal/mca/common/nbx/transport/peer.hpp"

namespace nbx {

// The packed addresses of a large communicator's ranks. Its index is in the table too, so a process that
// maps the table keeps nothing for each rank.
class AddressBook {
public:
    // What a rank puts in its row.
    static Blob make_row(const PeerAddress &address);
    // One process calls this on the gathered rows, before they are copied to the other hosts.
    static void index_by_name(HostTable &rows);

    explicit AddressBook(HostTable rows) noexcept : rows_{std::move(rows)} {}

    std::size_t size() const noexcept { return rows_.size(); }
    // Nothing if the row is malformed. The book may be searched only if no row is.
    std::optional<PeerAddress> address_at(std::size_t row) const;
    std::optional<std::size_t> row_of(nbx_process_name_t name) const noexcept;
    void evict() const noexcept { rows_.evict(); }

private:
    HostTable rows_;
};

} // namespace nbx
