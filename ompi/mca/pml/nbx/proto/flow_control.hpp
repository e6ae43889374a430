// SPDX-License-Identifier: BSD-3-Clause
// Bounds the memory that a receiver spends on unexpected eager messages.
//
// A sender spends credit on each eager message, and asks for more when half is gone. The receiver grants that
// while it has room, and also to a sender of which it holds little, so that one flood slows no other sender.
// Otherwise it refuses, and grants later. A refused sender goes on with RTSs, which carry no data. So every
// envelope still reaches the receiver, and a program that does not rely on buffering cannot deadlock.
#pragma once

#include "ompi/mca/pml/nbx/wire/records.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <functional>
#include <unordered_map>

namespace nbx::pml {

// What an eager message costs, with the receiver's bookkeeping.
constexpr std::size_t cost_of(std::size_t data_size) noexcept
{
    return data_size + 256;
}

// The sender's side, for one connection. Any credit at all pays for a whole message.
class Credit {
public:
    explicit Credit(std::size_t bytes) noexcept { grant(bytes); }

    // Whether a message may leave, with no request for more credit before it.
    bool is_ample() const noexcept { return left_ > low_mark_; }
    bool is_asking() const noexcept { return is_asking_; }
    bool is_refused() const noexcept { return is_refused_; }

    void spend(std::size_t data_size) noexcept { left_ -= static_cast<std::int64_t>(cost_of(data_size)); }
    void note_request() noexcept
    {
        is_asking_ = true;
        low_mark_ = 0;
    }
    void refuse() noexcept { is_refused_ = is_asking_; }
    void grant(std::size_t bytes) noexcept;

private:
    std::int64_t left_ = 0;
    std::int64_t low_mark_ = 0;
    bool is_asking_ = false;
    bool is_refused_ = false;
};

// Bounds the unanswered messages that the other side of a connection holds. It is apart from the credit, so
// that they take no room from eager ones. A refund travels only in a record that leaves anyway. If none does,
// the next message waits for its CTS, which brings the refund.
class Allowance {
public:
    // The sender's side
    bool covers(std::size_t size) const noexcept { return spent_ + size <= wire::max_unanswered_total; }
    void spend(std::size_t size) noexcept { spent_ += size; }
    void regain(std::size_t bytes) noexcept { spent_ -= std::min(spent_, bytes); }

    // The receiver's side
    void note_match(std::size_t size) noexcept { owed_ += static_cast<std::uint32_t>(size); }
    std::uint32_t take_refund() noexcept { return std::exchange(owed_, 0); }

private:
    std::size_t spent_ = 0;
    std::uint32_t owed_ = 0;
};

// What the workers of a process share of the receiver's side.
class Budget : Immovable {
public:
    Budget(std::size_t limit, std::size_t job_size, std::size_t workers);

    std::size_t limit() const noexcept { return limit_; }
    // The credit that each sender starts with, and can count on.
    std::size_t min_window() const noexcept { return min_window_; }

private:
    friend class Ledger;

    struct alignas(false_sharing_range) Share {
        std::atomic<std::size_t> held{0};
    };

    std::size_t held() const noexcept;

    std::size_t limit_;
    std::size_t min_window_;
    std::vector<Share> shares_;            // by worker
    std::atomic<std::size_t> promised_{0}; // the sum of all windows
};

// What the receiver knows of one sending process.
struct Account {
    std::size_t held = 0;
    std::size_t window = 0; // the size of its grants
};

// The receiver's side, for one worker.
class Ledger {
public:
    Ledger(Budget &budget, std::size_t worker) noexcept : budget_{budget}, held_{budget.shares_[worker].held}
    {
    }

    Account &account_of(nbx_process_name_t sender) { return accounts_[sender]; }
    // For messages to a communicator that does not exist yet, whose senders are therefore unknown.
    Account &account_of_unknown() noexcept { return unknown_; }

    void charge(Account &account, std::size_t cost) noexcept
    {
        account.held += cost;
        add_alone(held_, cost);
    }
    // Returns whether the refused senders should be reconsidered.
    bool discharge(Account &account, std::size_t cost) noexcept;

    bool has_refused() const noexcept { return !refused_.empty(); }
    // Whether all workers together hold less than three quarters of the limit, where decide() always grants.
    bool has_room_for_refused() const noexcept
    {
        return has_refused() && budget_.held() < budget_.limit_ - budget_.limit_ / 4;
    }

    // Returns the credit to grant. If that is 0, the sender is noted as refused.
    std::size_t decide(const wire::WorkerName &sender);
    std::vector<wire::WorkerName> take_refused() noexcept { return std::exchange(refused_, {}); }
    // Leaves the room that was promised to the processes of a disconnected job to the others.
    void close_windows(const std::function<bool(nbx_process_name_t)> &is_gone);

private:
    bool holds_little_of(const Account &account) const noexcept
    {
        return account.held + unknown_.held < budget_.min_window_;
    }
    void widen(Account &account) noexcept;

    Budget &budget_;
    std::atomic<std::size_t> &held_;
    std::unordered_map<nbx_process_name_t, Account> accounts_;
    std::size_t closed_accounts_ = 0; // they stay, since messages may still refer to them
    Account unknown_;
    std::vector<wire::WorkerName> refused_;
};

} // namespace nbx::pml
