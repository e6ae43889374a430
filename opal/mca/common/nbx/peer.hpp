// SPDX-License-Identifier: BSD-3-Clause
// The processes that we have met.
#pragma once

#include "opal/mca/common/nbx/arena.hpp"
#include "opal/mca/common/nbx/bytes.hpp"
#include "opal/mca/common/nbx/glue/glue.h"
#include "opal/mca/common/nbx/local_socket.hpp"
#include "opal/mca/common/nbx/tcp_tuning.hpp"

#include <compare>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>

namespace nbx {

// One of a process's workers. With Sessions a process can start again, under the same name.
struct WorkerId {
    nbx_process_name_t process = 0;
    std::uint32_t incarnation = 0;
    std::uint32_t index = 0;

    bool operator==(const WorkerId &) const = default;

    struct Hash {
        std::size_t operator()(const WorkerId &id) const noexcept { return id.process * 31 + id.index; }
    };
};

// What a process tells others about itself.
struct Introduction {
    nbx_process_name_t name = 0;
    std::uint32_t incarnation = 0;
    std::string host_name;
    std::string kernel_id;  // equal in processes that might share memory
    std::string transports; // their names, sorted
    std::string offer;      // the same with their devices, for a person
    std::string choices;    // the settings that chose them, as typed
    bool reaches_other_hosts = false;
    bool native_rma = false;
    TcpSegments tcp_segments;
    FileAddress arena;
    std::uint64_t pid_namespace = 0; // 0 if unknown
    LocalSocket::Address socket;
    Blob doorbell_address;
    std::vector<Blob> worker_addresses;
    std::vector<BlockAddress> mailboxes;

    Blob pack() const;
    static std::optional<Introduction> unpack(Bytes bytes);
};

struct Peer : Introduction {
    std::unique_ptr<ArenaView> memory;        // only for a neighbour: a peer whose shared memory we can map
    std::unique_ptr<Reason> why_no_neighbour; // only for another peer on this host
    // For cross-memory copies. In another PID namespace its id would name a stranger, so there it is one that
    // the system refuses.
    std::int32_t pid = -1;

    bool is_across_tcp() const noexcept
    {
        return !is_neighbour() && !native_rma && tcp_segments.received != 0;
    }
    bool is_neighbour() const noexcept { return memory != nullptr; }
};

// Peers by process name, since ranks clash between jobs. A peer lives as long as the directory.
class Directory {
public:
    Peer *find(nbx_process_name_t name) const;
    Peer &add(Introduction introduction, const Introduction &self);

private:
    mutable std::mutex mutex_;
    std::deque<Peer> peers_;
    std::unordered_map<nbx_process_name_t, Peer *> newest_;
};

} // namespace nbx
