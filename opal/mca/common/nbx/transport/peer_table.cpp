// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/peer_table.hpp"

namespace nbx {
namespace {

// Tries /proc before the socket, since that needs no help from the peer, and no descriptor has to be kept.
Result<std::unique_ptr<SharedHeapView>> open_memory_of(const PeerAddress &peer)
{
    const auto reopened = reopen(peer.heap);
    if (reopened) {
        return std::make_unique<SharedHeapView>(peer.heap);
    }
    auto received = peer.socket ? LocalSocket::request_file(peer.socket) : reopened.reason();
    if (!received) {
        return received.reason();
    }
    return std::make_unique<SharedHeapView>(peer.heap, std::move(*received));
}

Peer make_peer(PeerAddress address, const PeerAddress &self)
{
    Peer peer{std::move(address), nullptr, nullptr};
    if (peer.kernel_id != self.kernel_id) {
        return peer;
    }
    if (auto memory = open_memory_of(peer)) {
        peer.memory = std::move(*memory);
    } else if (peer.host_name == self.host_name) {
        peer.why_not_local = std::make_unique<Reason>(memory.reason());
    }
    if (peer.pid_namespace != 0 && peer.pid_namespace == self.pid_namespace && peer.heap.pid != 0) {
        peer.pid = peer.heap.pid;
    }
    return peer;
}

// With Sessions, the peer's process may have started nbx again since we met it.
bool is_outdated_by(const AddressBook &book, const Peer &peer)
{
    const auto row = book.row_of(peer.name);
    const auto address = row ? book.address_at(*row) : std::nullopt;
    return address && address->incarnation != peer.incarnation;
}

} // namespace

Peer *PeerTable::find_made(nbx_process_name_t name) const noexcept
{
    const auto found = newest_.find(name);
    return found == newest_.end() ? nullptr : found->second;
}

std::optional<PeerTable::Listing> PeerTable::find_listing(nbx_process_name_t name) const noexcept
{
    for (std::size_t index = books_.size(); index-- != 0;) {
        if (const auto row = books_[index].addresses.row_of(name)) {
            return Listing{&books_[index], *row};
        }
    }
    return std::nullopt;
}

// add_book() has made the peers of this host, so this one has no memory to open.
std::optional<Peer> PeerTable::unpack_listed(nbx_process_name_t name) const
{
    const auto listing = find_listing(name);
    auto address = listing ? listing->book->addresses.address_at(listing->row) : std::nullopt;
    if (!address) {
        return std::nullopt;
    }
    return Peer{std::move(*address), nullptr, nullptr};
}

Peer &PeerTable::keep(Peer peer)
{
    Peer &kept = peers_.emplace_back(std::move(peer));
    newest_[kept.name] = &kept;
    return kept;
}

Peer *PeerTable::find(nbx_process_name_t name)
{
    const std::lock_guard lock{mutex_};
    if (Peer *made = find_made(name)) {
        return made;
    }
    auto listed = unpack_listed(name);
    return listed ? &keep(std::move(*listed)) : nullptr;
}

Peer &PeerTable::add(PeerAddress address, const PeerAddress &self)
{
    std::unique_lock lock{mutex_};
    if (Peer *known = find_made(address.name);
        known != nullptr && known->incarnation == address.incarnation) {
        return *known;
    }
    // Without the mutex: this may wait for the peer's progress thread, which may be waiting for ours.
    lock.unlock();
    Peer peer = make_peer(std::move(address), self);
    lock.lock();
    Peer *known = find_made(peer.name);
    return known != nullptr && known->incarnation == peer.incarnation ? *known : keep(std::move(peer));
}

void PeerTable::add_as_local(PeerAddress address)
{
    const std::lock_guard lock{mutex_};
    if (const Peer *known = find_made(address.name);
        known == nullptr || known->incarnation != address.incarnation) {
        const FileAddress heap = address.heap;
        keep({std::move(address), std::make_unique<SharedHeapView>(heap), nullptr, heap.pid});
    }
}

std::shared_ptr<const Peer> PeerTable::glance(nbx_process_name_t name) const
{
    const std::lock_guard lock{mutex_};
    if (const Peer *made = find_made(name)) {
        return {std::shared_ptr<void>{}, made};
    }
    auto listed = unpack_listed(name);
    return listed ? std::make_shared<const Peer>(std::move(*listed)) : nullptr;
}

bool PeerTable::is_local(nbx_process_name_t name) const
{
    const std::lock_guard lock{mutex_};
    const Peer *made = find_made(name);
    return made != nullptr && made->is_local();
}

bool PeerTable::is_listed_as_reachable(nbx_process_name_t name) const
{
    const std::lock_guard lock{mutex_};
    const auto listing = find_made(name) == nullptr ? find_listing(name) : std::nullopt;
    return listing && listing->book->is_reachable;
}

std::size_t PeerTable::peer_count() const
{
    const std::lock_guard lock{mutex_};
    return peers_.size();
}

std::optional<PeerTable::BookId> PeerTable::add_book(AddressBook book, const PeerAddress &self)
{
    for (std::size_t row = 0; row < book.size(); ++row) {
        auto address = book.address_at(row);
        if (!address) {
            return std::nullopt;
        }
        if (address->kernel_id == self.kernel_id) {
            add(std::move(*address), self);
        }
    }
    const std::lock_guard lock{mutex_};
    const AddressBook &added = books_.emplace_back(Book{std::move(book)}).addresses;
    std::erase_if(newest_, [&](const auto &known) { return is_outdated_by(added, *known.second); });
    return books_.size() - 1;
}

void PeerTable::note_reachable(BookId book)
{
    const std::lock_guard lock{mutex_};
    books_[book].is_reachable = true;
}

void PeerTable::evict_books() const
{
    const std::lock_guard lock{mutex_};
    for (const Book &book : books_) {
        book.addresses.evict();
    }
}

} // namespace nbx
