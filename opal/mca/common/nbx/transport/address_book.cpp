// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/address_book.hpp"

#include <algorithm>
#include <numeric>

namespace nbx {
namespace {

// The packed address follows.
struct RowHead {
    nbx_process_name_t name;
    std::uint64_t by_name; // in row n, the row of the process with the n-th lowest name
};

RowHead head_of(const HostTable &rows, std::size_t row) noexcept
{
    return load<RowHead>(rows.row(row).data());
}

} // namespace

Blob AddressBook::make_row(const PeerAddress &address)
{
    Blob row = address.pack();
    const RowHead head{address.name, 0};
    row.insert(row.begin(), bytes_of(head).begin(), bytes_of(head).end());
    return row;
}

void AddressBook::index_by_name(HostTable &rows)
{
    std::vector<std::uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](std::uint32_t one, std::uint32_t other) {
        return head_of(rows, one).name < head_of(rows, other).name;
    });
    for (std::size_t row = 0; row < rows.size(); ++row) {
        store(rows.writable_rows(row, 1).data(), RowHead{head_of(rows, row).name, order[row]});
    }
}

std::optional<PeerAddress> AddressBook::address_at(std::size_t row) const
{
    if (head_of(rows_, row).by_name >= size()) {
        return std::nullopt;
    }
    return PeerAddress::unpack(rows_.row(row).subspan(sizeof(RowHead)));
}

std::optional<std::size_t> AddressBook::row_of(nbx_process_name_t name) const noexcept
{
    for (std::size_t low = 0, high = size(); low < high;) {
        const std::size_t middle = std::midpoint(low, high);
        const std::size_t row = head_of(rows_, middle).by_name;
        const nbx_process_name_t found = head_of(rows_, row).name;
        if (found == name) {
            return row;
        }
        if (found < name) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return std::nullopt;
}

} // namespace nbx
