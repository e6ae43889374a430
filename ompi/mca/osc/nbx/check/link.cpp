// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/link.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

#include <cerrno>

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

namespace nbx::osc::check {
namespace {

constexpr int connect_timeout_ms = 8000;

bool becomes_ready(int socket, short event, int timeout_ms) noexcept
{
    pollfd wanted{socket, event, 0};
    int ready = 0;
    while ((ready = poll(&wanted, 1, timeout_ms)) < 0 && errno == EINTR) {
    }
    errno = ready == 0 ? ETIMEDOUT : errno;
    return ready > 0;
}

bool should_retry() noexcept
{
    return errno == EINTR || errno == EAGAIN;
}

bool receive_all(int socket, void *buffer, std::size_t size, int timeout_ms) noexcept
{
    std::span rest{static_cast<std::byte *>(buffer), size};
    while (!rest.empty() && becomes_ready(socket, POLLIN, timeout_ms)) {
        const ssize_t received = recv(socket, rest.data(), rest.size(), 0);
        if (received == 0 || (received < 0 && !should_retry())) {
            return false;
        }
        rest = rest.subspan(received < 0 ? 0 : received);
    }
    return rest.empty();
}

} // namespace

bool send_all(int socket, Bytes bytes, int flags) noexcept
{
    while (!bytes.empty()) {
        const ssize_t sent = send(socket, bytes.data(), bytes.size(), flags | MSG_NOSIGNAL);
        if (sent < 0 && !(should_retry() && becomes_ready(socket, POLLOUT, -1))) {
            return false;
        }
        bytes = bytes.subspan(sent < 0 ? 0 : sent);
    }
    return true;
}

void send_without_delay(int socket) noexcept
{
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Result<Link> Link::connect(const CollectorAddress &collector, Rank rank, std::string_view own_host)
{
    std::vector<in_addr> addresses;
    const bool is_same_host = own_host.substr(0, collector.host.size() - 1) == collector.host.data();
    if (is_same_host) {
        addresses.push_back({htonl(INADDR_LOOPBACK)});
    }
    addresses.insert(addresses.end(), collector.addresses.begin(),
                     collector.addresses.begin() + collector.count);
    int error = EHOSTUNREACH;
    for (const in_addr address : addresses) {
        Link link{Descriptor{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)}, rank};
        if (link.socket_ && link.greet(address, collector)) {
            link.log_ = is_same_host ? HostLog::open(collector.log) : HostLog{};
            return link;
        }
        error = errno;
    }
    errno = error;
    return system_failure("connecting to rank 0 by TCP");
}

bool Link::greet(in_addr address, const CollectorAddress &collector) noexcept
{
    const sockaddr_in to{AF_INET, collector.port, address, {}};
    const int socket = socket_.get();
    if (::connect(socket, reinterpret_cast<const sockaddr *>(&to), sizeof to) != 0 && errno != EINPROGRESS) {
        return false;
    }
    send_without_delay(socket);
    CollectorAddress::Secret reply{};
    return becomes_ready(socket, POLLOUT, connect_timeout_ms) &&
           send_frame(Topic::hello, bytes_of(Hello{collector.of_ranks, rank_}), false) &&
           receive_all(socket, &reply, sizeof reply, 4 * connect_timeout_ms) &&
           reply == collector.of_collector;
}

bool Link::send_frame(Topic topic, Bytes body, bool wants_answer) noexcept
{
    const FrameHeader header{static_cast<std::uint32_t>(body.size()), topic, wants_answer};
    return body.size() <= FrameHeader::max_size &&
           send_all(socket_.get(), bytes_of(header), body.empty() ? 0 : MSG_MORE) &&
           send_all(socket_.get(), body);
}

// A frame on the socket must not be overtaken by our next one in the log.
bool Link::tell(Bytes events) noexcept
{
    return log_ ? log_.try_append(rank_, events, false) || ask(Topic::races, events)
                : send_frame(Topic::races, events, false);
}

std::optional<Answer> Link::settle(Bytes events) noexcept
{
    return log_.try_append(rank_, events, true) ? Answer::go_on : ask(Topic::races, events);
}

std::optional<Answer> Link::ask(Topic topic, Bytes body) noexcept
{
    Answer answer{};
    const bool is_answered =
        send_frame(topic, body, true) && receive_all(socket_.get(), &answer, sizeof answer, -1);
    return is_answered ? std::optional{answer} : std::nullopt;
}

} // namespace nbx::osc::check
