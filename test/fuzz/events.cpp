// SPDX-License-Identifier: BSD-3-Clause
// A libFuzzer target: any sequence of the race checker's events, from three ranks to the detector.
#include "ompi/mca/osc/nbx/check/race/detector.hpp"
#include "test/fuzz/damage.hpp"

using namespace nbx;
using namespace nbx::osc::check;
using nbx::test::next;

namespace {

constexpr Rank ranks = 3;

template <typename... Parts>
Blob packed(const Parts &...parts)
{
    Packer pack;
    (pack(parts), ...);
    return pack.take();
}

Blob valid_event(Unpacker &input)
{
    const Event event{.kind = static_cast<EventKind>(next<std::uint8_t>(input) % 32),
                      .peer = next<std::uint8_t>(input) % ranks};
    const Blocks blocks{{8, 12}, {16, 20}};
    switch (event.kind) {
    case EventKind::place: return packed(Event{.kind = event.kind, .key = 1}, std::string{"b.c:2"});
    case EventKind::window: return packed(event, std::string{"other"});
    case EventKind::access:
        return packed(event, AccessEvent{.target = event.peer, .effect = Effect::put, .element_size = 4},
                      blocks, Blob(8));
    case EventKind::attach:
    case EventKind::detach:
    case EventKind::fetched: return packed(event, blocks.front());
    case EventKind::scan: return packed(event, ScanEvent{}, blocks, Blob(8));
    case EventKind::buffer_race: return packed(event, BufferRace{});
    default: return packed(event);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
    constexpr std::size_t history_bytes = 4096; // so that a few accesses fill it
    Detector detector{ranks, [](const std::string &) {}, history_bytes};
    for (Rank rank = 0; rank < ranks; ++rank) {
        detector.take(rank,
                      packed(Event{EventKind::place}, std::string{"a.c:1"}, Event{EventKind::window},
                             std::string{"w"}, Event{EventKind::attach}, Block{0, 1024}),
                      true);
    }
    for (Unpacker input{std::as_bytes(std::span{data, size})}; input.ok() && !input.rest().empty();) {
        const auto sender = next<std::uint8_t>(input);
        detector.take(sender % ranks, nbx::test::damaged(valid_event(input), input), sender < 128);
    }
    detector.finish();
    return 0;
}
