// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/lock/remote_words.hpp"

namespace nbx::osc {

bool RemoteWords::open() noexcept
try {
    ++issued_;
    if (rma_.is_open()) [[likely]] {
        return true;
    }
    const auto endpoint = channel_.endpoint();
    if (!endpoint) {
        worker_.fail(endpoint.reason());
        return false;
    }
    if (key_ == nullptr && needs_atomic_lane_ && !channel_.has_atomic_lane()) {
        worker_.fail({Cause::unreachable,
                      "taking a lock on " + channel_.peer().host_name,
                      "UCX has no way there on which the network card executes atomics",
                      {},
                      "Use --mca osc_nbx_remote_atomics message."});
        return false;
    }
    if (key_ == nullptr) {
        ucp_rkey_h key = nullptr;
        if (const ucs_status_t status = ucp_ep_rkey_unpack(*endpoint, packed_key_.data(), &key);
            status != UCS_OK) {
            worker_.fail("unpacking a remote key", status);
            return false;
        }
        key_.reset(key);
    }
    rma_.open(*endpoint, key_.get());
    return true;
} catch (const std::bad_alloc &) {
    worker_.fail("connecting for a lock", UCS_ERR_NO_MEMORY);
    return false;
}

void RemoteWords::fetch_add(Address offset, const std::uint64_t &amount, std::uint64_t &old) noexcept
{
    if (open()) {
        rma_.atomic(UCP_ATOMIC_OP_ADD, &amount, &old, sizeof amount, offset);
    }
}

void RemoteWords::post_add(Address offset, const std::uint64_t &amount) noexcept
try {
    void *request = !worker_.failure() && open() ? rma_.post_add(amount, offset) : nullptr;
    if (UCS_PTR_IS_ERR(request)) {
        worker_.fail("releasing a lock", UCS_PTR_STATUS(request));
    } else if (request != nullptr) {
        unsent_.push_back(RequestHandle{request});
    }
} catch (const std::bad_alloc &) {
    worker_.fail("releasing a lock", UCS_ERR_NO_MEMORY);
}

bool RemoteWords::has_sent_all() noexcept
{
    std::erase_if(unsent_, [this](const RequestHandle &request) {
        const ucs_status_t status = ucp_request_check_status(request.get());
        if (status != UCS_OK && status != UCS_INPROGRESS) {
            worker_.fail("releasing a lock", status);
        }
        return status != UCS_INPROGRESS;
    });
    return unsent_.empty();
}

void RemoteWords::get(Address offset, std::uint64_t &value) noexcept
{
    if (open()) {
        rma_.note_started(rma_.get(&value, sizeof value, offset), false, sizeof value, nullptr);
    }
}

void RemoteWords::abandon() noexcept
{
    rma_.close();
    if (!has_sent_all() || rma_.is_busy()) {
        static_cast<void>(key_.release()); // UCX still uses it
    }
    key_.reset();
    unsent_.clear();
}

} // namespace nbx::osc
