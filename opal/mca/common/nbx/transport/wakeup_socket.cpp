// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/wakeup_socket.hpp"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace nbx {
namespace {

bool bind_to_device(const Descriptor &socket, const std::string &device) noexcept
{
    ifreq request{};
    device.copy(request.ifr_name, sizeof request.ifr_name - 1);
    return ioctl(socket.get(), SIOCGIFADDR, &request) == 0 &&
           bind(socket.get(), &request.ifr_addr, sizeof(sockaddr_in)) == 0;
}

} // namespace

WakeupSocket WakeupSocket::open(std::span<const Transport> transports)
{
    for (const Transport &transport : transports) {
        if (transport.name != "tcp" || transport.device == "lo") {
            continue;
        }
        WakeupSocket opened;
        opened.socket_ = Descriptor{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
        sockaddr_in name{};
        socklen_t size = sizeof name;
        if (bind_to_device(opened.socket_, transport.device) &&
            getsockname(opened.get(), reinterpret_cast<sockaddr *>(&name), &size) == 0 &&
            getentropy(&opened.address_.token, sizeof opened.address_.token) == 0) {
            opened.address_.host = name.sin_addr.s_addr;
            opened.address_.port = name.sin_port;
            return opened;
        }
    }
    return {};
}

bool WakeupSocket::was_woken() const noexcept
{
    std::uint64_t token = 0;
    return recv(get(), &token, sizeof token, 0) == sizeof token && token == address_.token;
}

bool WakeupSocket::wake(const Address &peer) const noexcept
{
    const sockaddr_in name{AF_INET, static_cast<in_port_t>(peer.port), {peer.host}, {}};
    return peer && sendto(get(), &peer.token, sizeof peer.token, 0, reinterpret_cast<const sockaddr *>(&name),
                          sizeof name) >= 0;
}

} // namespace nbx
