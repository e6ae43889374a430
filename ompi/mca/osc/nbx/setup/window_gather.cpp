// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/window_gather.hpp"

#include "ompi/mca/osc/nbx/setup/host_gather.hpp"

namespace nbx::osc {
namespace {

// Most keys are short enough to travel with the window entry, which saves a collective.
struct EntryAndKey {
    WindowEntry entry;
    std::array<std::byte, 48> short_key{};
};

HostTable gather_privately(Comm &comm, const WindowEntry &entry, Bytes keys)
{
    EntryAndKey mine{entry};
    std::copy_n(keys.begin(), std::min(keys.size(), mine.short_key.size()), mine.short_key.begin());
    const std::vector<EntryAndKey> all = comm.gather(mine);
    if (comm.failure()) {
        return {};
    }
    std::size_t longest = 0;
    for (const EntryAndKey &one : all) {
        longest = std::max<std::size_t>(longest, one.entry.key_size);
    }
    const Blob long_keys = longest > mine.short_key.size() ? comm.gather_padded(keys, longest) : Blob{};
    HostTable rows{WindowTable::shape_for(all.size(), longest)};
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
        std::byte *row = rows.writable_rows(rank, 1).data();
        store(row, all[rank].entry);
        std::copy_n(long_keys.empty() ? all[rank].short_key.data() : &long_keys[rank * longest], longest,
                    row + sizeof(WindowEntry));
    }
    return rows;
}

// Between containers a local peer's files may be out of reach. Knowing that now saves a second broadcast.
int choose_keeper(const Comm &comm, Runtime &runtime, int first_local_rank)
{
    return reopen(runtime.find_peer(comm.process(first_local_rank))->heap) ? first_local_rank : comm.rank();
}

} // namespace

void gather_rows(Comm &comm, Runtime &runtime, const WindowEntry &entry, Bytes keys, WindowTable &table)
{
    if (!comm.uses_host_tables()) {
        table.rows = gather_privately(comm, entry, keys);
        return;
    }
    Blob mine(sizeof entry + keys.size());
    store(mine.data(), entry);
    std::copy(keys.begin(), keys.end(), mine.begin() + sizeof entry);
    table.rows = gather_once_a_host(comm, choose_keeper(comm, runtime, table.local_ranks.front()), mine);
}

} // namespace nbx::osc
