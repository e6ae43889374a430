// The operations that the stand-in card has accepted. It carries them out late and in random order.
//
// It also keeps a logical clock. An operation or message is one deeper than the deepest completion or answer
// that the process had seen when it was issued, and a flush is as deep as the deepest operation before it.
#pragma once

#include "card/memory.hpp"

#include <ucp/api/ucp.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

namespace nbx::test::card {

using Clock = std::chrono::system_clock; // a test may slow the steady one
using Callback = std::function<void(void *request)>;

struct Request {
    alignas(std::max_align_t) std::array<std::byte, 256> callers_space{}; // its address is the handle
    Callback callback;
    bool is_complete = false;
};

struct Operation {
    enum class Kind : std::uint8_t { put, get, atomic, flush };

    Kind kind = Kind::flush;
    ucp_ep_h endpoint = nullptr; // none in the flush of a worker
    ucp_worker_h worker = nullptr;
    Access access{};
    const void *source = nullptr;
    void *result = nullptr;
    ucp_atomic_op_t opcode = UCP_ATOMIC_OP_ADD;
    std::uint64_t operand = 0;
    std::uint64_t replacement = 0; // for compare-and-swap

    // The queue sets the rest.
    std::vector<std::byte> copy_of_source{};
    std::shared_ptr<Request> request{};
    std::uint64_t number = 0;
    std::uint64_t depth = 0;
    Clock::time_point due{};

    bool covers(const Operation &other) const
    {
        return other.number < number &&
               (endpoint != nullptr ? other.endpoint == endpoint : other.worker == worker);
    }
};

// Any thread may call any function.
class Queue {
public:
    Queue();

    void add_endpoint(ucp_ep_h endpoint, ucp_worker_h worker);
    void remove_worker(ucp_worker_h worker);

    // Returns a request, or null if the caller's buffers are free already. Without a callback, which may be
    // an empty one, there is no request and only a flush tells when the operation has ended.
    void *submit(Operation operation, std::optional<Callback> callback);
    // A request that only says that an operation has left, and so counts as no round trip.
    void *report_sent(ucp_ep_h endpoint, Callback callback);
    // Carries out at once what the flush would wait for.
    void drain(Operation flush, bool counts_as_wait = false);
    unsigned progress(ucp_worker_h worker);

    // These return nothing, or false, for a request of UCX's own.
    std::optional<ucs_status_t> status_of(void *request);
    bool release(void *request, bool cancels_callback);

    void note_message_sent();
    void note_message_received();
    void start_count();
    std::uint64_t round_trips();

private:
    using Operations = std::vector<std::unique_ptr<Operation>>;

    struct Endpoint {
        ucp_worker_h worker = nullptr;
        std::uint64_t depth = 0;
    };

    bool one_in(unsigned count) { return random_() % count == 0; }
    void *add_request(Operation &operation, Callback callback);
    void prepare_transfer(Operation &operation);
    std::uint64_t depth_of(const Operation &flush) const;
    bool prepare_flush(Operation &flush);
    std::uint64_t new_value(const Operation &operation, std::uint64_t old);
    void execute(const Operation &operation);
    void carry_out(const std::function<bool(const Operation &)> &is_chosen);
    void carry_out_some();
    [[noreturn]] void run_in_background();

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::mt19937_64 random_;
    std::map<ucp_ep_h, Endpoint> endpoints_;
    std::map<void *, std::shared_ptr<Request>> requests_;
    Operations waiting_;
    Operations flushes_;
    Operations finished_; // those whose requests the next ucp_worker_progress completes
    std::uint64_t submitted_ = 0;

    std::uint64_t seen_depth_ = 0;
    std::uint64_t message_depth_ = 0;
    std::uint64_t depth_at_start_ = 0;
};

} // namespace nbx::test::card
