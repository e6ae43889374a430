// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/shm/heap.hpp"
#include "opal/mca/common/nbx/shm/local_socket.hpp"
#include "opal/mca/common/nbx/transport/wakeup_socket.hpp"
#include "opal/mca/common/nbx/ucx/tcp_tuning.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <compare>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>

namespace nbx {

// Names a worker. With Sessions a process can start nbx again, and `incarnation` tells the starts apart.
struct WorkerId {
    nbx_process_name_t process = 0;
    std::uint32_t incarnation = 0;
    std::uint32_t index = 0;

    bool operator==(const WorkerId &) const = default;

    struct Hash {
        std::size_t operator()(const WorkerId &id) const noexcept { return id.process * 31 + id.index; }
    };
};

// All that other processes need to reach this one, or to explain why they cannot.
struct PeerAddress {
    nbx_process_name_t name = 0;
    std::uint32_t incarnation = 0;
    std::string host_name;
    std::string kernel_id;  // equal in processes that might share memory
    std::string transports; // their names, sorted
    std::string available;  // the same with their devices, for error reports
    std::string choices;    // the settings that chose them, as typed
    bool reaches_other_hosts = false;
    bool native_rma = false;
    TcpSegments tcp_segments;
    FileAddress heap;
    std::uint64_t pid_namespace = 0; // 0 if unknown
    // The three ways to wake its progress thread. Each may be empty.
    LocalSocket::Address socket;
    WakeupSocket::Address wakeup_socket;
    Blob wakeup_address;
    std::vector<Blob> worker_addresses;
    std::vector<BlockAddress> queues;

    Blob pack() const;
    static std::optional<PeerAddress> unpack(Bytes bytes);
};

struct Peer : PeerAddress {
    std::unique_ptr<SharedHeapView> memory; // set for a local peer: one whose shared heap we can map
    std::unique_ptr<Reason> why_not_local;  // set for a peer on this host that is not local
    // For cross-memory copies. It stays -1, which the system refuses, if the peer is in another PID
    // namespace: its id would name an unrelated process here.
    std::int32_t pid = -1;

    bool is_across_tcp() const noexcept { return !is_local() && !native_rma && tcp_segments.received != 0; }
    bool is_local() const noexcept { return memory != nullptr; }
};

} // namespace nbx
