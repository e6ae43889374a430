// SPDX-License-Identifier: BSD-3-Clause
// An allgather would need room for the whole table in each process, if only for a moment. So rank 0 gathers
// the rows and broadcasts them in pieces, and a rank that keeps no table drops each piece.
#include "ompi/mca/osc/nbx/setup/host_gather.hpp"

#include <algorithm>

namespace nbx::osc {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10;

// Calls `visit(first, count)` for each piece's rows.
template <typename Visitor>
void for_each_piece(const HostTable::Shape &shape, Visitor visit)
{
    const std::size_t rows = std::max<std::size_t>(piece_bytes / shape.stride, 1);
    for (std::size_t first = 0; first < shape.rows; first += rows) {
        visit(first, std::min(rows, shape.rows - first));
    }
}

void broadcast_table(Comm &comm, const HostTable::Shape &shape, HostTable &table)
{
    for_each_piece(shape, [&](std::size_t first, std::size_t count) {
        comm.broadcast(table.writable_rows(first, count));
    });
}

// Takes part in the broadcast, and keeps only the address in the keeper's row.
FileAddress skim_broadcast(Comm &comm, const HostTable::Shape &shape, std::size_t keeper)
{
    FileAddress address;
    Blob piece;
    for_each_piece(shape, [&](std::size_t first, std::size_t count) {
        piece.resize(count * shape.stride);
        comm.broadcast(piece);
        if (keeper >= first && keeper < first + count) {
            address = load<FileAddress>(piece.data() + (keeper - first + 1) * shape.stride - sizeof address);
        }
    });
    return address;
}

HostTable::Shape agree_on_shape(Comm &comm, Bytes mine)
{
    const int longest = comm.maximum(std::array{static_cast<int>(mine.size())}).front();
    const std::size_t bytes =
        std::max(static_cast<std::size_t>(longest), mine.size()); // even after a failure
    return {static_cast<std::size_t>(comm.size()),
            round_up(bytes, HostTable::row_alignment) + sizeof(FileAddress)};
}

Blob make_row(const HostTable::Shape &shape, Bytes mine, const FileAddress &address)
{
    Blob row{mine.begin(), mine.end()};
    row.resize(shape.stride);
    store(row.data() + row.size() - sizeof address, address);
    return row;
}

HostTable keep_table(Comm &comm, const HostTable::Shape &shape, Bytes mine, void (*arrange)(HostTable &))
{
    HostTable table = HostTable::create_shared(shape);
    comm.gather_at_root(make_row(shape, mine, table.address()), table.writable_rows(0, shape.rows).data());
    if (comm.rank() == 0 && arrange != nullptr) {
        arrange(table);
    }
    broadcast_table(comm, shape, table);
    return table;
}

std::optional<HostTable> open_table(Comm &comm, const HostTable::Shape &shape, Bytes mine, int keeper)
{
    comm.gather_at_root(make_row(shape, mine, {}), nullptr);
    return HostTable::open(skim_broadcast(comm, shape, keeper), shape);
}

} // namespace

HostTable gather_once_a_host(Comm &comm, int keeper, Bytes mine, void (*arrange)(HostTable &))
{
    assert(keeper >= 0 && keeper <= comm.rank());
    const HostTable::Shape shape = agree_on_shape(comm, mine);
    std::optional<HostTable> table = keeper == comm.rank() ? keep_table(comm, shape, mine, arrange)
                                                           : open_table(comm, shape, mine, keeper);
    const bool needs_copy = !table;
    // This is also the barrier after which the keepers have written their tables, and the others opened them.
    const bool repeats = comm.anywhere(needs_copy);
    HostTable result = table ? std::move(*table) : HostTable{shape};
    result.seal();
    if (repeats && (needs_copy || comm.rank() == 0)) {
        broadcast_table(comm, shape, result);
    } else if (repeats) {
        skim_broadcast(comm, shape, keeper);
    }
    return result;
}

} // namespace nbx::osc
