// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/local_socket.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <optional>

#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace nbx {
namespace {

enum class Request : std::uint64_t { wake_up, file };

struct Datagram {
    LocalSocket::Random secret{};
    Request request{};
};

struct Name {
    sockaddr_un address{AF_UNIX, {}};
    socklen_t size = sizeof address;

    const sockaddr *get() const noexcept { return reinterpret_cast<const sockaddr *>(&address); }
};

// A path that starts with a zero is abstract.
Name name_of(const LocalSocket::Address &address) noexcept
{
    Name name;
    const int length = std::snprintf(name.address.sun_path + 1, sizeof name.address.sun_path - 1,
                                     "nbx-%016" PRIx64 "%016" PRIx64, address.name[0], address.name[1]);
    name.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    return name;
}

// A datagram with room for one ancillary value. The kernel drops any more, so no stray descriptor leaks in.
template <typename Value, int type>
class Parcel {
public:
    Datagram datagram;
    Name peer;

    ssize_t receive(int socket, int flags) noexcept
    {
        msghdr message = header();
        const ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
        peer.size = message.msg_namelen;
        const cmsghdr *control = size >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
        if (control != nullptr && control->cmsg_level == SOL_SOCKET && control->cmsg_type == type) {
            value = load<Value>(CMSG_DATA(control));
        }
        return size;
    }

    ssize_t send(int socket) noexcept
    {
        msghdr message = header();
        if (value) {
            store(control_.data(), cmsghdr{CMSG_LEN(sizeof(Value)), SOL_SOCKET, type});
            store(control_.data() + CMSG_LEN(0), *value);
        } else {
            message.msg_controllen = 0;
        }
        return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }

    std::optional<Value> value;

private:
    msghdr header() noexcept
    {
        data_ = {&datagram, sizeof datagram};
        return {&peer.address, peer.size, &data_, 1, control_.data(), control_.size(), 0};
    }

    iovec data_{};
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(Value))> control_{};
};

using FromUser = Parcel<ucred, SCM_CREDENTIALS>;
using WithFile = Parcel<int, SCM_RIGHTS>;

thread_local const LocalSocket *served_socket = nullptr;
thread_local const Descriptor *served_file = nullptr;

// False if nothing has happened for `timeout`.
bool serve_until_readable(const Descriptor &asker, const timeval &timeout) noexcept
{
    std::array<pollfd, 2> watched{{{asker.get(), POLLIN, 0}, {served_socket->get(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), static_cast<int>(timeout.tv_sec * 1000)) > 0) {
        if (watched.front().revents != 0) {
            return true;
        }
        served_socket->serve(*served_file);
    }
    errno = ETIMEDOUT;
    return false;
}

Descriptor new_socket() noexcept
{
    return Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
}

template <typename T>
bool set_option(const Descriptor &socket, int option, const T &value) noexcept
{
    return setsockopt(socket.get(), SOL_SOCKET, option, &value, sizeof value) == 0;
}

template <typename Call>
bool despite_signals(Call call) noexcept
{
    return TEMP_FAILURE_RETRY(call()) >= 0;
}

} // namespace

Result<LocalSocket> LocalSocket::open()
{
    LocalSocket opened;
    opened.socket_ = new_socket();
    if (!opened.socket_ || getentropy(&opened.address_, sizeof opened.address_) != 0 ||
        !set_option(opened.socket_, SO_PASSCRED, 1)) {
        return system_failure("creating the progress thread's socket");
    }
    if (const Name name = name_of(opened.address_); bind(opened.get(), name.get(), name.size) != 0) {
        return system_failure("naming the progress thread's socket");
    }
    return opened;
}

bool LocalSocket::serve(const Descriptor &file) const noexcept
{
    constexpr int max_at_once = 256; // a flood must not keep the thread from its other work
    bool is_woken = false;
    for (int count = 0; count < max_at_once; ++count) {
        FromUser incoming;
        if (incoming.receive(get(), MSG_DONTWAIT) < 0) {
            break;
        }
        if (incoming.datagram.secret != address_.secret) {
            continue;
        }
        // The kernel translates the sender's id into our user namespace.
        const bool is_our_user = incoming.value && incoming.value->uid == getuid();
        if (incoming.datagram.request == Request::file) {
            WithFile answer;
            answer.peer = incoming.peer;
            answer.value = is_our_user ? std::optional{file.get()} : std::nullopt;
            answer.send(get());
        } else {
            is_woken = is_woken || is_our_user;
        }
    }
    return is_woken;
}

// Each wake-up uses a new socket. Unread datagrams count against their sender's buffer, so with one socket a
// stopped peer could keep us from waking the others. EAGAIN means that the peer has wake-ups queued already.
bool LocalSocket::wake(const Address &address) noexcept
{
    const Descriptor sender = new_socket();
    const Datagram datagram{address.secret, Request::wake_up};
    const Name name = name_of(address);
    return sendto(sender.get(), &datagram, sizeof datagram, MSG_DONTWAIT, name.get(), name.size) >= 0 ||
           errno == EAGAIN;
}

bool LocalSocket::is_reachable(const Address &address) noexcept
{
    const Name name = name_of(address);
    return connect(new_socket().get(), name.get(), name.size) == 0;
}

void LocalSocket::serve_while_requesting(const Descriptor &file) const noexcept
{
    served_socket = this;
    served_file = &file;
}

Result<Descriptor> LocalSocket::request_file(const Address &address)
{
    constexpr const char *step = "asking a process on this host for its shared memory";
    constexpr timeval timeout{30, 0};
    const Descriptor asker = new_socket();
    const Datagram datagram{address.secret, Request::file};
    const Name name = name_of(address);
    WithFile answer;
    // Binding to no name at all makes the kernel choose one, to which the answer can be sent.
    const bool is_answered =
        asker && set_option(asker, SO_SNDTIMEO, timeout) && set_option(asker, SO_RCVTIMEO, timeout) &&
        bind(asker.get(), Name{}.get(), sizeof(sa_family_t)) == 0 &&
        connect(asker.get(), name.get(), name.size) == 0 &&
        despite_signals([&] { return send(asker.get(), &datagram, sizeof datagram, MSG_NOSIGNAL); }) &&
        (served_socket == nullptr || serve_until_readable(asker, timeout)) &&
        despite_signals([&] { return answer.receive(asker.get(), 0); });
    if (!is_answered) {
        return system_failure(step);
    }
    if (!answer.value) {
        return Reason{Cause::system_failed, step, "it belongs to another user"};
    }
    return Descriptor{*answer.value};
}

} // namespace nbx
