// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/proto/flow_control.hpp"

namespace nbx::pml {
namespace {

// A longer window would not keep any network busier.
constexpr std::size_t max_window = std::size_t{1} << 20;

// Small enough that all senders together get a fraction of the limit, unless the job is very large.
std::size_t min_window_for(std::size_t limit, std::size_t job_size) noexcept
{
    constexpr std::size_t least = std::size_t{16} << 10;
    return std::min((limit + 3) / 4, std::clamp(limit / 16 / job_size, least, max_window));
}

} // namespace

void Credit::grant(std::size_t bytes) noexcept
{
    const auto granted = static_cast<std::int64_t>(std::min(bytes, max_window));
    left_ = std::max<std::int64_t>(left_, 0) + granted;
    low_mark_ = granted / 2;
    is_asking_ = is_refused_ = false;
}

Budget::Budget(std::size_t limit, std::size_t job_size, std::size_t workers)
    : limit_{std::min(limit, SIZE_MAX / 2)}, min_window_{min_window_for(limit_, job_size)}, shares_(workers)
{
}

std::size_t Budget::held() const noexcept
{
    std::size_t sum = 0;
    for (const Share &share : shares_) {
        sum += share.held.load(std::memory_order_relaxed);
    }
    return sum;
}

bool Ledger::discharge(Account &account, std::size_t cost) noexcept
{
    assert(account.held >= cost);
    const bool held_much = !holds_little_of(account);
    account.held -= cost;
    add_alone(held_, -cost);
    return (!refused_.empty() && held_much && holds_little_of(account)) || has_room_for_refused();
}

// A sender that keeps asking gets a longer window, while the windows take at most a quarter of the limit. It
// gives some up again when others have come.
void Ledger::widen(Account &account) noexcept
{
    const std::size_t senders = std::max<std::size_t>(accounts_.size() - closed_accounts_, 1);
    const std::size_t fair_share = std::clamp(budget_.limit_ / 4 / senders, budget_.min_window_, max_window);
    const bool may_grow =
        budget_.promised_.load(std::memory_order_relaxed) + account.window <= budget_.limit_ / 4;
    const std::size_t window =
        std::clamp(may_grow ? 2 * account.window : account.window, budget_.min_window_, fair_share);
    if (window != account.window) {
        budget_.promised_.fetch_add(window - std::exchange(account.window, window),
                                    std::memory_order_relaxed);
    }
}

void Ledger::close_windows(const std::function<bool(nbx_process_name_t)> &is_gone)
{
    closed_accounts_ = 0;
    for (auto &[sender, account] : accounts_) {
        if (is_gone(sender)) {
            budget_.promised_.fetch_sub(std::exchange(account.window, 0), std::memory_order_relaxed);
            ++closed_accounts_;
        }
    }
}

std::size_t Ledger::decide(const wire::WorkerName &sender)
{
    Account &account = account_of(sender.process);
    const std::size_t promised =
        std::min(budget_.promised_.load(std::memory_order_relaxed), budget_.limit_ / 4);
    if (budget_.held() + promised < budget_.limit_) {
        widen(account);
        return account.window;
    }
    if (holds_little_of(account)) {
        return budget_.min_window_;
    }
    refused_.push_back(sender);
    return 0;
}

} // namespace nbx::pml
