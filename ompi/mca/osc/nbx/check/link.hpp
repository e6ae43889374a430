// SPDX-License-Identifier: BSD-3-Clause
// The TCP connection from a rank to the collector, which is a thread of rank 0.
//
// The tools do not use MPI for this. The checker reports from inside the pml's calls, and needs its answer
// even while rank 0 computes. The profile is sent at finalize, when MPI no longer carries messages.
#pragma once

#include "ompi/mca/osc/nbx/check/host_log.hpp"
#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <optional>

#include <netinet/in.h>

namespace nbx::osc::check {

// Raise it with any change to what travels on a link.
inline constexpr std::uint32_t link_version = 2;

// Rank 0 publishes this in the modex, so only the job's processes know the two random secrets.
struct CollectorAddress {
    using Secret = std::array<std::uint64_t, 2>;
    static constexpr std::size_t max_addresses = 16;

    std::uint32_t version = link_version;
    in_port_t port = 0;
    std::uint16_t count = 0;
    Secret of_ranks{};
    Secret of_collector{};
    std::array<in_addr, max_addresses> addresses{};
    std::array<char, 64> host{};
    FileAddress log;
};

enum class Topic : std::uint8_t { hello, races, profile };
enum class Answer : std::uint8_t { go_on, not_yet, end_job };

struct FrameHeader {
    static constexpr std::uint32_t max_size = 256U << 20U;

    std::uint32_t size = 0;
    Topic topic{};
    std::uint8_t wants_answer = 0;
    std::uint16_t unused = 0;
};

// The first frame. The collector answers it with its own secret.
struct Hello {
    CollectorAddress::Secret secret{};
    std::uint64_t rank = 0;
};

class Link {
public:
    static Result<Link> connect(const CollectorAddress &collector, Rank rank, std::string_view own_host);

    // These fail once the collector is gone. An answer shows that it has taken all our frames. After
    // `settle`, it takes them before any that a rank sends later.
    bool tell(Bytes events) noexcept;
    std::optional<Answer> settle(Bytes events) noexcept;
    std::optional<Answer> ask(Topic topic, Bytes body) noexcept;

private:
    Link(Descriptor socket, Rank rank) noexcept : socket_{std::move(socket)}, rank_{rank} {}
    bool greet(in_addr address, const CollectorAddress &collector) noexcept;
    bool send_frame(Topic topic, Bytes body, bool wants_answer) noexcept;

    Descriptor socket_;
    Rank rank_;
    HostLog log_;
};

bool send_all(int socket, Bytes bytes, int flags = 0) noexcept;
void send_without_delay(int socket) noexcept;

} // namespace nbx::osc::check
