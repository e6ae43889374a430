// SPDX-License-Identifier: BSD-3-Clause
// A libFuzzer target: any sequence of pml/nbx's records, to an engine with sends and receives under way. The
// sanitizers watch for any access outside their buffers.
#include "test/unit/loopback.hpp"

using namespace nbx;
using namespace nbx::pml;
using namespace nbx::pml::test;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
    static Blob sent(wire::max_record_data + 100);
    std::array memory{Blob(24), Blob(90), Blob(0), Blob(300)};
    std::array receives{operation_on(memory[0], NBX_ANY, NBX_ANY), operation_on(memory[1], 0, 0),
                        operation_on(memory[2], 1, NBX_ANY), operation_on(memory[3], 0, 0)};
    receives[1].buffer = {receives[1].buffer.base + 80, 50, 10, -20, nullptr, false};
    std::array sends{operation_on(sent, 0, -5), operation_on(sent, 0, -5)};
    sends[1].buffer = {sends[1].buffer.base, 64, 8, 16, nullptr, false};
    sends[1].is_synchronous = true;

    Loopback loopback{default_thresholds, 600}; // so that a few messages use up the credit
    for (Operation &receive : receives) {
        loopback.engine().post(loopback.communicator(), receive);
    }
    for (Operation &send : sends) {
        loopback.send(0, send);
    }
    for (Unpacker input{std::as_bytes(std::span{data, size})}; !input.rest().empty();) {
        std::uint8_t words = 0;
        input(words);
        const Bytes bytes = input.take(std::min<std::size_t>(words * std::size_t{8}, input.rest().size()));
        const std::size_t head =
            words % 2 == 0 ? sizeof(wire::Prefix<wire::ShortEnvelope>) : sizeof(wire::Prefix<wire::SendId>);
        const auto split = bytes.begin() + static_cast<std::ptrdiff_t>(std::min(head, bytes.size()));
        if (!loopback.engine().try_receive(Blob{bytes.begin(), split}, Blob{split, bytes.end()})) {
            loopback.engine().receive(Blob{bytes.begin(), bytes.end()});
        }
        loopback.settle();
    }
    return 0;
}
