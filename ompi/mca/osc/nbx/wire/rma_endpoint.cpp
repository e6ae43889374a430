// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/wire/rma_endpoint.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"

namespace nbx::osc {
namespace {

ucp_request_param_t calling(ucp_send_nbx_callback_t callback, void *argument) noexcept
{
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    parameters.cb.send = callback;
    parameters.user_data = argument;
    return parameters;
}

} // namespace

RmaEndpoint::RmaEndpoint(Worker &worker, Address remote_base, FinishedRequests &finished) noexcept
    : remote_base_{remote_base}, tallies_{{{this, 0}, {this, 0}}}, counted_{calling(on_finished, &tally())},
      worker_{worker}, finished_{finished}
{
}

void RmaEndpoint::atomic(ucp_atomic_op_t op, const void *operand, void *result, std::size_t bytes,
                         Address offset) noexcept
{
    assert(is_open() && worker_.is_locked());
    ucp_request_param_t parameters = counted_;
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    parameters.datatype = ucp_dt_make_contig(bytes);
    if (result != nullptr) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        parameters.reply_buffer = result;
    } else {
        needs_flush_ = true;
    }
    note_unfinished(ucp_atomic_op_nbx(endpoint_, op, operand, 1, remote_address(offset), key_, &parameters),
                    nullptr);
}

void *RmaEndpoint::post_add(const std::uint64_t &amount, Address offset) noexcept
{
    assert(is_open() && worker_.is_locked());
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    parameters.datatype = ucp_dt_make_contig(sizeof amount);
    needs_flush_ = true;
    return ucp_atomic_op_nbx(endpoint_, UCP_ATOMIC_OP_ADD, &amount, 1, remote_address(offset), key_,
                             &parameters);
}

RmaEndpoint::Mark RmaEndpoint::start_flush() noexcept
{
    if (std::exchange(needs_flush_, false)) {
        const ucp_request_param_t parameters = calling(on_flushed, this);
        void *request = ucp_ep_flush_nbx(endpoint_, &parameters);
        if (UCS_PTR_IS_ERR(request)) {
            worker_.fail("flushing an endpoint", UCS_PTR_STATUS(request));
        } else if (request != nullptr) {
            ++flushes_started_;
            worker_.expect_ucx_traffic();
        }
    }
    // Once n flushes are done, in whatever order, one of them began no earlier than the nth.
    return {generation_, flushes_started_};
}

bool RmaEndpoint::has_drained(std::uint64_t generation) noexcept
{
    for (; drained_generations_ <= generation; ++drained_generations_) {
        if (drained_generations_ == generation_) {
            ++generation_;
            counted_.user_data = &tally();
        }
        if (tallies_[drained_generations_ % 2].unfinished != 0) {
            return false;
        }
    }
    return true;
}

void RmaEndpoint::note_unfinished(void *request, Completion *completion) noexcept
{
    if (UCS_PTR_IS_ERR(request)) {
        worker_.fail("starting a transfer", UCS_PTR_STATUS(request));
        return;
    }
    if (request == nullptr) {
        return;
    }
    static_assert(sizeof(void *) <= Context::request_space);
    *static_cast<Completion **>(request) = completion;
    if (completion != nullptr) {
        ++completion->unfinished_parts;
        ++request_parts_;
    }
    ++tally().unfinished;
    worker_.expect_ucx_traffic();
    if (is_saturated()) {
        close();
    }
}

void RmaEndpoint::note_outcome(void *request, ucs_status_t status) noexcept
{
    if (status != UCS_OK) {
        worker_.fail("completing a transfer", status);
    }
    ucp_request_free(request);
}

void RmaEndpoint::on_finished(void *request, ucs_status_t status, void *tally) noexcept
{
    auto &[endpoint, unfinished] = *static_cast<Tally *>(tally);
    --unfinished;
    ++endpoint->finished_count_;
    if (Completion *completion = *static_cast<Completion **>(request)) {
        --endpoint->request_parts_;
        endpoint->finished_.finish_part(*completion, status == UCS_OK ? MPI_SUCCESS : MPI_ERR_OTHER);
    }
    endpoint->note_outcome(request, status);
}

void RmaEndpoint::on_flushed(void *request, ucs_status_t status, void *endpoint) noexcept
{
    auto &self = *static_cast<RmaEndpoint *>(endpoint);
    ++self.flushes_done_;
    self.note_outcome(request, status);
}

} // namespace nbx::osc
