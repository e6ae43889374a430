// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/progress/wakeup_worker.hpp"

#include <gtest/gtest.h>

#include <poll.h>

namespace nbx {
namespace {

// A doorbell over TCP and a worker that rings it, each of which moves only when told to.
class WakerAndWakeupWorker : public testing::Test {
protected:
    void SetUp() override
    {
        ASSERT_TRUE(context_);
        ASSERT_FALSE(wakeup_.open(*context_));
        auto ringer = UcpWorker::create(*context_, nullptr, nullptr);
        ASSERT_TRUE(ringer);
        ringer_ = std::move(*ringer);
        ucp_ep_params_t parameters{};
        parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
        parameters.address = reinterpret_cast<const ucp_address_t *>(wakeup_.address().data());
        ASSERT_EQ(ucp_ep_create(ringer_.handle.get(), &parameters, &endpoint_), UCS_OK);
    }

    void wake() { UcpWorker::send_empty_message(endpoint_); }
    void step_ringer() const { ucp_worker_progress(ringer_.handle.get()); }
    int rings_heard() const { return rings_heard_; }

    // Does as the progress thread does, until a poll finds nothing. It looks only when woken.
    bool falls_asleep()
    {
        for (int look = 0; look < 10'000; ++look) {
            if (pollfd wakeup{asleep_on_.value_or(-1), POLLIN, 0}; asleep_on_ && poll(&wakeup, 1, 10) == 0) {
                return true;
            }
            rings_heard_ += wakeup_.was_woken() ? 1 : 0;
            asleep_on_ = wakeup_.arm();
        }
        return false;
    }

private:
    Result<Context> context_ = Context::create("tcp");
    WakeupWorker wakeup_;
    UcpWorker ringer_;
    ucp_ep_h endpoint_ = nullptr;
    std::optional<int> asleep_on_;
    int rings_heard_ = 0;
};

TEST_F(WakerAndWakeupWorker, SleepsWhereverTheWakerPausesAndHearsEachWakeup)
{
    for (int rings = 1; rings <= 3; ++rings) {
        wake();
        for (int step = 0; step < 1000 && rings_heard() < rings; ++step) {
            EXPECT_TRUE(falls_asleep()) << "ring " << rings << ", step " << step;
            step_ringer();
        }
        EXPECT_EQ(rings_heard(), rings);
    }
}

} // namespace
} // namespace nbx
