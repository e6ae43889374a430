// SPDX-License-Identifier: BSD-3-Clause
// The thread of rank 0 that takes the frames of all ranks, one at a time. It makes no MPI call.
#pragma once

#include "ompi/mca/osc/nbx/check/link.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <list>
#include <thread>

namespace nbx::osc::check {

class Collector : Immovable {
public:
    class Client {
    public:
        // Empty for a frame that makes no sense, which ends that rank's link.
        virtual std::optional<Answer> take(Rank rank, Topic topic, Bytes body, bool wants_answer) = 0;

    protected:
        ~Client() = default;
    };

    // A job on one host listens on loopback only.
    static Result<std::unique_ptr<Collector>> listen(std::string_view host, bool spans_hosts, bool has_log);
    ~Collector() { finish(); }

    const CollectorAddress &address() const noexcept { return address_; }
    void start(Client &client, std::size_t ranks);
    // Returns when every rank has come and gone, or none has sent anything for a while.
    void finish() noexcept;

private:
    struct Connection {
        Descriptor socket;
        std::optional<Rank> rank{};
        Blob unread{};
    };

    void run(Client &client, std::size_t ranks);
    void accept_one();
    void empty_log(Client &client, std::size_t ranks);
    bool serve(Connection &connection, Client &client, std::size_t ranks);
    bool take_frame(Connection &connection, const FrameHeader &header, Bytes body, Client &client,
                    std::size_t ranks);

    CollectorAddress address_;
    Descriptor listener_;
    Descriptor finishing_; // an eventfd
    std::list<Connection> connections_;
    Blob received_ = Blob(256 << 10);
    HostLog log_;
    Blob logged_;
    std::thread thread_;
};

} // namespace nbx::osc::check
