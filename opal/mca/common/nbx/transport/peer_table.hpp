// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/transport/address_book.hpp"

#include <deque>
#include <mutex>
#include <unordered_map>

namespace nbx {

// Peers by process name, since ranks are not unique across jobs. A peer lives as long as the table.
// A process on another host may be only *listed* in an address book, until find() makes its Peer.
class PeerTable {
public:
    using BookId = std::size_t;

    // Null for an unknown process. This never waits for another process.
    Peer *find(nbx_process_name_t name);
    Peer &add(PeerAddress address, const PeerAddress &self);
    // Takes the process for a local peer without trying. The caller must make sure of that before any
    // contact.
    void add_as_local(PeerAddress address);

    // These make no lasting Peer, so they suit a loop over all ranks.
    std::shared_ptr<const Peer> glance(nbx_process_name_t name) const;
    bool is_local(nbx_process_name_t name) const;
    bool is_listed_as_reachable(nbx_process_name_t name) const;
    std::size_t peer_count() const;

    // Makes the peers of this host, and lists the others. Nothing if an address is malformed.
    std::optional<BookId> add_book(AddressBook book, const PeerAddress &self);
    // All processes in the book have passed Runtime::probe, so a later selection need not unpack them.
    void note_reachable(BookId book);
    void evict_books() const;

private:
    struct Book {
        AddressBook addresses;
        bool is_reachable = false;
    };
    struct Listing {
        const Book *book;
        std::size_t row;
    };

    // These need the mutex.
    Peer *find_made(nbx_process_name_t name) const noexcept;
    std::optional<Listing> find_listing(nbx_process_name_t name) const noexcept;
    std::optional<Peer> unpack_listed(nbx_process_name_t name) const;
    Peer &keep(Peer peer);

    mutable std::mutex mutex_;
    std::deque<Peer> peers_;
    std::unordered_map<nbx_process_name_t, Peer *> newest_; // overrides the books
    std::vector<Book> books_;                               // oldest first
};

} // namespace nbx
