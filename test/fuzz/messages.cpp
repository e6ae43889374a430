// SPDX-License-Identifier: BSD-3-Clause
// A libFuzzer target: any sequence of messages, to both ranks of a window that has fetches under way.
// The sanitizers watch for any access outside the window and the fetches' buffers.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "test/unit/window_pair.hpp"

using namespace nbx;
using namespace nbx::osc;

namespace {

constexpr std::size_t fetched_bytes = 64;

// The batch leaves, so that a forged reply comes before the real one.
void start_fetches(Window &origin, Address start, Blob &result)
{
    Target &target = origin.contact(1);
    for (const Cursor &into :
         {Cursor{result.data(), fetched_bytes}, Cursor{Run{address_of(result.data()), 16, 8, 8}}}) {
        Transfer transfer{NBX_GET, {}, fetched_bytes, {start, fetched_bytes}, {}, into};
        static_cast<void>(issue_by_am(target.outgoing, transfer));
    }
    target.outgoing.outbox.send();
}

// A fuzzer cannot guess which generation a window has, so the input's counts from there.
void address(Blob &message, const Window &origin)
{
    if (message.size() >= sizeof(wire::Header)) {
        auto header = load<wire::Header>(message.data());
        const WindowId id = origin.entry(static_cast<int>(header.window.slot % 2)).window;
        header.window = {id.slot + header.window.slot / 2, id.generation + header.window.generation};
        store(message.data(), header);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
    static Blob memory(1000);
    Blob result(2 * fetched_bytes - 8);
    Unpacker input{std::as_bytes(std::span{data, size})};
    std::uint8_t choice = 0;
    input(choice);
    const bool is_dynamic = choice % 2 != 0;
    const test::WindowPair pair{is_dynamic ? MPI_WIN_FLAVOR_DYNAMIC : MPI_WIN_FLAVOR_CREATE, memory};
    start_fetches(pair.rank(0), is_dynamic ? address_of(memory.data()) : 0, result);
    while (!input.rest().empty()) {
        std::uint8_t words = 0;
        input(words);
        const Bytes bytes = input.take(std::min<std::size_t>(words * 4, input.rest().size()));
        Blob message{bytes.begin(), bytes.end()};
        address(message, pair.rank(0));
        pair.engine().receive(message);
    }
    pair.deliver_all();
    return 0;
}
