// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/collector.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/glue/services.h"

#include <csignal>

#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace nbx::osc::check {
namespace {

constexpr int final_silence_ms = 10'000;
// A race must be reported before its wrong data ends the job.
constexpr int log_period_ms = 2;

void list_interfaces(CollectorAddress &collector)
{
    ifaddrs *first = nullptr;
    if (getifaddrs(&first) != 0) {
        return;
    }
    const Handle<ifaddrs *, freeifaddrs> interfaces{first};
    for (const ifaddrs *one = first; one != nullptr && collector.count < collector.addresses.size();
         one = one->ifa_next) {
        if (one->ifa_addr != nullptr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING) {
            collector.addresses.at(collector.count++) = load<sockaddr_in>(one->ifa_addr).sin_addr;
        }
    }
}

// The program's signals must go to its own threads.
template <typename Body>
std::thread start_without_signals(Body body)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread thread{body};
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

} // namespace

Result<std::unique_ptr<Collector>> Collector::listen(std::string_view host, bool spans_hosts, bool has_log)
{
    auto collector = std::make_unique<Collector>();
    CollectorAddress &address = collector->address_;
    collector->finishing_ = Descriptor{eventfd(0, EFD_CLOEXEC)};
    collector->listener_ = Descriptor{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    const int listener = collector->listener_.get();
    sockaddr_in own{AF_INET, 0, {htonl(spans_hosts ? INADDR_ANY : INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof own;
    if (!collector->finishing_ || listener < 0 ||
        bind(listener, reinterpret_cast<sockaddr *>(&own), size) != 0 || ::listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, reinterpret_cast<sockaddr *>(&own), &size) != 0 ||
        getentropy(&address.of_ranks, sizeof address.of_ranks) != 0 ||
        getentropy(&address.of_collector, sizeof address.of_collector) != 0) {
        return system_failure("opening a TCP port");
    }
    address.port = own.sin_port;
    collector->log_ = has_log ? HostLog::create() : HostLog{};
    address.log = collector->log_.address();
    host.copy(address.host.data(), address.host.size() - 1);
    if (spans_hosts) {
        list_interfaces(address);
    }
    return collector;
}

void Collector::start(Client &client, std::size_t ranks)
{
    thread_ = start_without_signals([this, &client, ranks] {
        try {
            run(client, ranks);
        } catch (const std::exception &error) {
            nbx_print("osc/nbx: rank 0 stops collecting for osc_nbx_check and osc_nbx_profile:");
            nbx_print(error.what());
        }
        // No rank may be left waiting for an answer.
        log_.close();
        connections_.clear();
        listener_ = Descriptor{};
    });
}

void Collector::finish() noexcept
{
    if (thread_.joinable()) {
        eventfd_write(finishing_.get(), 1);
        thread_.join();
    }
}

void Collector::run(Client &client, std::size_t ranks)
{
    std::vector<pollfd> polled;
    bool is_finishing = false;
    for (std::size_t gone = 0; gone < ranks;) {
        polled = {{listener_.get(), POLLIN, 0}, {is_finishing ? -1 : finishing_.get(), POLLIN, 0}};
        for (const Connection &connection : connections_) {
            polled.push_back({connection.socket.get(), POLLIN, 0});
        }
        const int timeout_ms = log_ ? log_period_ms : -1;
        const int ready = poll(polled.data(), polled.size(), is_finishing ? final_silence_ms : timeout_ms);
        empty_log(client, ranks);
        if (ready == 0 && is_finishing) {
            return;
        }
        is_finishing = is_finishing || polled[1].revents != 0;
        auto result = polled.begin() + 2;
        for (auto connection = connections_.begin(); connection != connections_.end(); ++result) {
            const bool stays = result->revents == 0 || serve(*connection, client, ranks);
            gone += !stays && connection->rank ? 1 : 0;
            connection = stays ? std::next(connection) : connections_.erase(connection);
        }
        if (polled[0].revents != 0) {
            accept_one();
        }
    }
}

void Collector::empty_log(Client &client, std::size_t ranks)
{
    log_.take_all(logged_);
    for (Unpacker unpack{logged_}; unpack.ok() && !unpack.rest().empty();) {
        HostLog::EntryHeader entry;
        unpack(entry);
        const Bytes body = unpack.take(entry.size);
        const auto answer = entry.rank < ranks
                                ? client.take(entry.rank, Topic::races, body, entry.is_awaited != 0)
                                : std::nullopt;
        if (!answer || answer == Answer::end_job) {
            log_.close();
        }
    }
}

void Collector::accept_one()
{
    Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (socket) {
        send_without_delay(socket.get());
        connections_.push_back({std::move(socket)});
    } else if (errno == EMFILE || errno == ENFILE) {
        nbx_print(
            "osc/nbx: rank 0 needs a file descriptor for each rank that it collects from: raise ulimit -n");
        listener_ = Descriptor{};
    }
}

// Returns whether the connection stays open.
bool Collector::serve(Connection &connection, Client &client, std::size_t ranks)
{
    const ssize_t size = recv(connection.socket.get(), received_.data(), received_.size(), 0);
    if (size <= 0) {
        return size < 0 && errno == EAGAIN;
    }
    Blob &unread = connection.unread;
    unread.insert(unread.end(), received_.begin(), received_.begin() + size);
    Bytes rest = unread;
    while (rest.size() >= sizeof(FrameHeader)) {
        const auto header = load<FrameHeader>(rest.data());
        if (header.size > (connection.rank ? FrameHeader::max_size : sizeof(Hello))) {
            return false;
        }
        if (rest.size() < sizeof header + header.size) {
            break;
        }
        if (!take_frame(connection, header, rest.subspan(sizeof header, header.size), client, ranks)) {
            return false;
        }
        rest = rest.subspan(sizeof header + header.size);
    }
    unread.erase(unread.begin(), unread.end() - std::ssize(rest));
    return true;
}

bool Collector::take_frame(Connection &connection, const FrameHeader &header, Bytes body, Client &client,
                           std::size_t ranks)
{
    if (connection.rank) {
        empty_log(client, ranks);
        const auto answer = client.take(*connection.rank, header.topic, body, header.wants_answer != 0);
        return answer && (header.wants_answer == 0 || send_all(connection.socket.get(), bytes_of(*answer)));
    }
    Hello hello;
    Unpacker unpack{body};
    unpack(hello);
    if (!unpack.ok() || hello.secret != address_.of_ranks || hello.rank >= ranks) {
        return false;
    }
    connection.rank = static_cast<Rank>(hello.rank);

    return send_all(connection.socket.get(), bytes_of(address_.of_collector));
}

} // namespace nbx::osc::check
