// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/base/completions.hpp"
#include "ompi/mca/osc/nbx/datatype/cursor.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

#include <array>

namespace nbx::osc {

// UCX's puts, gets and atomics to one target, and what is still unfinished of them. A failure shows in the
// worker.
class RmaEndpoint : Immovable {
public:
    // A moment up to which one can wait. Operations are counted by generation. A waiter closes the current
    // one, and later operations count in the next, so other threads cannot prolong its wait.
    struct Mark {
        std::uint64_t generation = 0;
        std::uint64_t flush = 0;
    };

    RmaEndpoint(Worker &worker, Address remote_base, FinishedRequests &finished) noexcept;

    // The endpoint is open, which means that it has a key, only while the epoch and the limit on unfinished
    // operations allow another one. So the fast path has a single test.
    void open(ucp_ep_h endpoint, ucp_rkey_h key) noexcept
    {
        endpoint_ = endpoint;
        key_ = key;
    }
    void close() noexcept { key_ = nullptr; }
    bool is_open() const noexcept { return key_ != nullptr; }
    Address remote_address(Address offset) const noexcept { return remote_base_ + offset; }

    // What these two return goes to note_started().
    [[nodiscard]] void *put(const void *source, std::size_t bytes, Address offset) noexcept
    {
        assert(is_open() && worker_.is_locked());
        return ucp_put_nbx(endpoint_, source, bytes, remote_address(offset), key_, &counted_);
    }
    [[nodiscard]] void *get(void *result, std::size_t bytes, Address offset) noexcept
    {
        assert(is_open() && worker_.is_locked());
        return ucp_get_nbx(endpoint_, result, bytes, remote_address(offset), key_, &counted_);
    }
    void note_started(void *request, bool is_put, std::size_t bytes, Completion *completion) noexcept
    {
        bytes_under_way_ = (is_idle() ? 0 : bytes_under_way_) + bytes;
        if (is_put) {
            needs_flush_ = true; // finishing at once frees our buffer; the target may not have the bytes yet
        }
        if (request != nullptr) {
            note_unfinished(request, completion);
        }
    }
    // On 4 or 8 bytes. Without `result` it completes at the target with the next flush.
    void atomic(ucp_atomic_op_t op, const void *operand, void *result, std::size_t bytes,
                Address offset) noexcept;

    // An addition whose request ends once it has left this process. Without that request, UCX would not tell
    // whether it is still queued. The caller frees the request, which may be null or an error.
    [[nodiscard]] void *post_add(const std::uint64_t &amount, Address offset) noexcept;

    // The endpoint closes while too many operations are unfinished, which bounds the memory that UCX needs.
    bool is_saturated() const noexcept { return unfinished() >= max_unfinished; }
    bool is_busy() const noexcept { return unfinished() != 0 || flushes_done_ != flushes_started_; }
    bool is_idle() const noexcept { return !needs_flush_ && !is_busy(); }
    std::uint64_t bytes_under_way() const noexcept { return is_busy() ? bytes_under_way_ : 0; }
    bool has_request() const noexcept { return request_parts_ != 0; }
    // Changes whenever something finishes.
    std::uint64_t heartbeat() const noexcept { return finished_count_ + flushes_done_; }

    Mark mark_local() const noexcept { return {generation_, 0}; }
    Mark start_flush() noexcept;
    bool has_reached(const Mark &mark) noexcept
    {
        return flushes_done_ >= mark.flush && (unfinished() == 0 || has_drained(mark.generation));
    }

private:
    static constexpr std::size_t max_unfinished = 4096;

    // The operations issued in one generation. At most two generations are unfinished at a time.
    struct Tally {
        RmaEndpoint *endpoint;
        std::size_t unfinished;
    };

    std::size_t unfinished() const noexcept { return tallies_[0].unfinished + tallies_[1].unfinished; }
    Tally &tally() noexcept { return tallies_[generation_ % 2]; }
    bool has_drained(std::uint64_t generation) noexcept;
    void note_unfinished(void *request, Completion *completion) noexcept;
    void note_outcome(void *request, ucs_status_t status) noexcept;
    static void on_finished(void *request, ucs_status_t status, void *tally) noexcept;
    static void on_flushed(void *request, ucs_status_t status, void *endpoint) noexcept;

    ucp_rkey_h key_ = nullptr;
    ucp_ep_h endpoint_ = nullptr;
    Address remote_base_;
    bool needs_flush_ = false;
    std::array<Tally, 2> tallies_;
    std::uint64_t flushes_started_ = 0;
    std::uint64_t flushes_done_ = 0;
    std::uint64_t generation_ = 0;
    std::uint64_t drained_generations_ = 0;
    std::uint64_t finished_count_ = 0;
    std::size_t request_parts_ = 0;
    std::uint64_t bytes_under_way_ = 0; // since it was last idle
    ucp_request_param_t counted_{};
    Worker &worker_;
    FinishedRequests &finished_;
};

} // namespace nbx::osc
