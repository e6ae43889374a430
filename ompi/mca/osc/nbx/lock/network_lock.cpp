// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/lock/network_lock.hpp"

namespace nbx::osc {

namespace {

constexpr Address requests = offsetof(NetworkLockWords, requests);
constexpr Address releases = offsetof(NetworkLockWords, releases);
constexpr Address phases = offsetof(NetworkLockWords, phases);

// A carry out of the exclusive count enters the shared one of `requests` and `releases` alike.
constexpr unsigned reader_bits = 20;
constexpr unsigned exclusive_bits = 22;
constexpr std::uint64_t one_reader = 1;
constexpr std::uint64_t writer_waits = std::uint64_t{1} << reader_bits;
constexpr std::uint64_t one_exclusive = 2 * writer_waits;
constexpr std::uint64_t one_shared = one_exclusive << exclusive_bits;

constexpr std::uint64_t one_even = 1;
constexpr std::uint64_t one_odd = one_even << reader_bits;
constexpr std::uint64_t one_phase = one_odd << reader_bits;

constexpr std::uint64_t readers_in(std::uint64_t word) noexcept
{
    return word % writer_waits;
}

constexpr std::uint64_t tickets_in(std::uint64_t word) noexcept
{
    return word - word % one_exclusive;
}

} // namespace

// The difference is negative for a lock_all reader that later writers have passed.
bool NetworkLock::has_writers_before() const noexcept
{
    const std::uint64_t writers = (ticket_ - seen_.releases) % one_shared;
    return writers != 0 && writers < one_shared / 2 && !is_oldest();
}

bool NetworkLock::start_request(LockType type) noexcept
{
    type_ = type;
    step_ = Step::take_ticket;
    has_waited_ = false;
    backoff_.reset();
    switch (type) {
    case LockType::shared: words_.fetch_add<one_shared>(offset_ + requests, seen_.requests); break;
    case LockType::exclusive: words_.fetch_add<one_exclusive>(offset_ + requests, seen_.requests); break;
    case LockType::lock_all: words_.fetch_add<one_reader>(offset_ + requests, seen_.requests); break;
    }
    words_.fetch_add<0>(offset_ + releases, seen_.releases);
    has_news_ = true;
    mark_ = words_.mark();
    return poll_request();
}

bool NetworkLock::poll_request() noexcept
{
    if (!words_.has_reached(mark_)) {
        return false;
    }
    if (std::exchange(has_news_, false) && advance()) {
        std::atomic_thread_fence(std::memory_order_acquire);
        return true;
    }
    if (!has_news_ && backoff_.is_due()) {
        read_all();
    }
    mark_ = words_.mark();
    return false;
}

void NetworkLock::read_all() noexcept
{
    words_.fetch_add<0>(offset_ + releases, seen_.releases);
    if (type_ != LockType::shared && step_ != Step::await_delay) {
        words_.fetch_add<0>(offset_ + requests, seen_.requests);
    }
    if (step_ == Step::await_readers || step_ == Step::await_delay) {
        words_.fetch_add<0>(offset_ + phases, seen_.phases);
    }
    has_news_ = true;
}

bool NetworkLock::advance() noexcept
{
    // The count of shared tickets wraps after two million, which takes far longer than this.
    constexpr std::chrono::milliseconds max_age{10};
    if (finished_up_to_ && Backoff::Clock::now() - finished_at_ > max_age) {
        finished_up_to_.reset();
    }
    if (step_ == Step::take_ticket || step_ == Step::await_flag) {
        ticket_ = tickets_in(seen_.requests);
    }
    if (type_ == LockType::lock_all) {
        return advance_lock_all();
    }
    step_ = step_ == Step::take_ticket ? Step::await_releases : step_;
    return type_ == LockType::exclusive ? advance_writer() : !has_writers_before();
}

// A lock_all reader enters past a writer's ticket only if it sees the flag. So a writer that has not set the
// flag may enter on what it has read. One that has must clear it first, and enters only if no reader was
// counted then.
bool NetworkLock::advance_writer() noexcept
{
    const bool is_free = is_oldest() && readers_in(seen_.requests) == 0;
    if (step_ == Step::await_readers) {
        if (is_free) {
            step_ = Step::clear_flag;
            words_.fetch_add<-writer_waits>(offset_ + requests, seen_.requests);
            has_news_ = true;
        } else {
            start_phase_if_due();
        }
        return false;
    }
    if (is_free) {
        for (; phases_started_ != 0; --phases_started_) {
            words_.post_add<-one_phase>(offset_ + phases);
        }
        return true;
    }
    if (!has_writers_before()) {
        step_ = Step::await_readers;
        seen_.phases = 0;
        words_.fetch_add<writer_waits>(offset_ + requests, seen_.requests);
        has_news_ = true;
    }
    return false;
}

// A new phase begins when only readers that have bypassed us in the current one still hold the lock.
void NetworkLock::start_phase_if_due() noexcept
{
    const std::uint64_t current =
        readers_in(seen_.phases / one_phase % 2 == 0 ? seen_.phases : seen_.phases / one_odd);
    if (current != 0 && current == readers_in(seen_.requests)) {
        ++phases_started_;
        words_.fetch_add<one_phase>(offset_ + phases, seen_.phases);
    }
}

// While a reader is counted, no writer that comes later can enter.
bool NetworkLock::advance_lock_all() noexcept
{
    if (step_ == Step::await_flag) {
        return !has_writers_before() || (seen_.requests & writer_waits) != 0;
    }
    if (step_ == Step::take_ticket) {
        if (!has_writers_before()) {
            return true;
        }
        step_ = Step::await_delay;
        words_.post_add<-one_reader>(offset_ + requests);
        return false;
    }
    const auto phase = static_cast<std::int64_t>(seen_.phases / one_phase);
    if (!has_writers_before() || backoff_.waited() >= (phase + 1) * TicketLock::bypass_delay) {
        step_ = Step::await_flag;
        has_waited_ = has_news_ = true;
        is_odd_phase_ = phase % 2 != 0;
        is_odd_phase_ ? words_.fetch_add<one_odd>(offset_ + phases, seen_.phases)
                      : words_.fetch_add<one_even>(offset_ + phases, seen_.phases);
        words_.fetch_add<one_reader>(offset_ + requests, seen_.requests);
    }
    return false;
}

void NetworkLock::release() noexcept
{
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (type_ == LockType::lock_all) {
        words_.post_add<-one_reader>(offset_ + requests);
        if (has_waited_) {
            is_odd_phase_ ? words_.post_add<-one_odd>(offset_ + phases)
                          : words_.post_add<-one_even>(offset_ + phases);
        }
        return;
    }
    finished_at_ = Backoff::Clock::now();
    const bool is_exclusive = type_ == LockType::exclusive;
    finished_up_to_ =
        is_oldest() ? std::optional{ticket_ + (is_exclusive ? one_exclusive : one_shared)} : std::nullopt;
    is_exclusive ? words_.post_add<one_exclusive>(offset_ + releases)
                 : words_.post_add<one_shared>(offset_ + releases);
}

} // namespace nbx::osc
