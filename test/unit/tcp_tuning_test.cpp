// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/ucx/ucp_worker.hpp"

#include <gtest/gtest.h>

namespace nbx {
namespace {

// A message's header must fit one segment, so its limit shows the size that UCX uses.
std::size_t segment_kibibytes()
{
    const auto context = Context::create("tcp");
    const auto worker = context ? UcpWorker::create(*context, nullptr, nullptr) : context.reason();
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER;
    if (worker) {
        ucp_worker_query(worker->handle.get(), &attributes);
    }
    return (attributes.max_am_header + 1023) / 1024;
}

TEST(TcpSegments, AreEnlarged)
{
    EXPECT_GE(segment_kibibytes(), 64U); // newer releases cap a header there
}

TEST(TcpSegments, AreAnnouncedAsInEffect)
{
    Overrides environment;
    environment.set("UCX_TCP_TX_SEG_SIZE", "24k");
    const auto context = Context::create("tcp");
    ASSERT_TRUE(context);
    EXPECT_EQ(context->tcp_segments().sent, 24U << 10);
    EXPECT_EQ(context->tcp_segments().received, 256U << 10);
}

TEST(TcpSegments, StayAsTheUserSetThem)
{
    for (const auto &[name, value] :
         {std::pair{"UCX_TCP_TX_SEG_SIZE", "8k"}, {"UCX_TCP_RX_SEG_SIZE", "16k"}}) {
        Overrides environment;
        environment.set(name, value);
        EXPECT_EQ(segment_kibibytes(), 8U) << name;
    }
}

} // namespace
} // namespace nbx
