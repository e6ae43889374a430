// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/ucx/handles.hpp"
#include "opal/mca/common/nbx/ucx/tcp_tuning.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nbx {

// The transports that the text of ucp_context_print_info lists. UCX has no call that returns them.
std::vector<Transport> parse_transports(std::string_view context_info);

// UCX uses a card's atomics only if it has all of them, as mlx5 does, and if its transport suits a job of
// that size.
bool offers_native_atomics(std::span<const Transport> transports, std::size_t job_size) noexcept;

// Memory that peers may reach through UCX, with the key they need. It must not outlive its context.
class Registration {
public:
    std::byte *address() const noexcept { return address_; }
    Bytes packed_key() const noexcept { return packed_key_; }

private:
    friend class Context;
    struct Unmap {
        ucp_context_h context;
        void operator()(ucp_mem_h memory) const noexcept { ucp_mem_unmap(context, memory); }
    };

    std::unique_ptr<ucp_mem, Unmap> memory_;
    std::byte *address_ = nullptr;
    Blob packed_key_;
};

// UCX chooses transports by these. On InfiniBand it would otherwise take RC at any scale, whose memory grows
// with each endpoint.
struct JobSize {
    std::size_t ranks = 1;
    std::size_t ranks_on_host = 1;
};

class Context {
public:
    // Each UCX request starts with this many bytes for our own use.
    static constexpr std::size_t request_space = sizeof(void *);

    // Must be called before any other call to UCX.
    static std::optional<Reason> check_version();
    // `transports` replaces UCX_TLS, unless it is empty.
    static Result<Context> create(const std::string &transports = {}, bool uses_rendezvous = false,
                                  const JobSize &job = {});

    // False for a default-constructed one, which stands for "no UCX" and has no transports.
    explicit operator bool() const noexcept { return handle_ != nullptr; }
    ucp_context_h get() const noexcept { return handle_.get(); }
    const std::vector<Transport> &transports() const noexcept { return transports_; }
    // Leaks the context. That is needed if one of its workers could not be destroyed.
    void leave_behind() noexcept { static_cast<void>(handle_.release()); }
    const TcpSegments &tcp_segments() const noexcept { return tcp_segments_; }

    // Whether UCX's atomics run on a network card, with no help from the target's CPU.
    bool has_native_atomics() const noexcept { return has_native_atomics_; }

    Result<Registration> register_memory(void *address, std::size_t size) const;
    // UCX's shared-memory transports are one-sided only on memory that UCX has allocated. It need not be
    // zeroed.
    Result<Registration> allocate_memory(std::size_t size) const;

private:
    Result<Registration> map(ucp_mem_map_params_t parameters) const;

    ContextHandle handle_;
    bool has_native_atomics_ = false;
    std::vector<Transport> transports_;
    TcpSegments tcp_segments_;
};

} // namespace nbx
