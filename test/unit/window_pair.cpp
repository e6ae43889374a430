// SPDX-License-Identifier: BSD-3-Clause
#include "test/unit/window_pair.hpp"

#include "test/unit/process.hpp"

namespace nbx::osc::test {
namespace {

struct Process {
    std::shared_ptr<Runtime> runtime = nbx::test::started_runtime();
    Engine engine{*runtime->workers().front(), {}};
    std::weak_ptr<std::unique_lock<Worker>> locked{};
};

Process &process()
{
    static auto *const the_process = new Process;
    return *the_process;
}

WindowTable table_of(const std::array<WindowEntry, 2> &entries)
{
    WindowTable table{HostTable{WindowTable::shape_for(entries.size(), 0)}, {0, 1}};
    for (const int rank : {0, 1}) {
        store(table.rows.writable_rows(rank, 1).data(), entries[rank]);
    }
    return table;
}

} // namespace

Engine &shared_engine()
{
    return process().engine;
}

WindowPair::WindowPair(int flavor, std::span<std::byte> memory) : locked_{process().locked.lock()}
{
    if (locked_ == nullptr) {
        locked_ = std::make_shared<std::unique_lock<Worker>>(process().engine.worker());
        process().locked = locked_;
    }
    Runtime &runtime = *process().runtime;
    std::array<WindowEntry, 2> entries;
    std::array<OwnPart, 2> parts;
    for (const int rank : {0, 1}) {
        parts[rank].control =
            std::move(*runtime.heap().allocate(ControlBlock::size_with(2), alignof(ControlBlock)));
        parts[rank].exposed.control = reinterpret_cast<ControlBlock *>(parts[rank].control.data());
        entries[rank].window = process().engine.reserve_id();
        entries[rank].control = parts[rank].control.address();
        entries[rank].local_ranks = 2;
    }
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        static_cast<void>(parts[1].exposed.memory.attach(address_of(memory.data()), memory.size()));
    } else {
        parts[1].exposed.memory = {memory.data(), memory.size()};
        entries[1].base = address_of(memory.data());
        entries[1].size = memory.size();
    }
    for (const int rank : {0, 1}) {
        const Window::Setup setup{runtime, process().engine, entries[rank].window, rank, flavor, true,
                                  false,   nullptr};
        ranks_[rank] =
            std::make_unique<Window>(setup, Hints{flavor, {}}, std::move(parts[rank]), table_of(entries));
        ranks_[rank]->open();
    }
}

WindowPair::~WindowPair()
{
    for (const auto &window : ranks_) {
        window->close();
    }
    deliver_all();
    // A forged message can fail the worker for good, and starting another for the next pair would be slow.
    const_cast<std::optional<Reason> &>(engine().worker().failure()).reset();
}

void WindowPair::deliver_all() const
{
    // A batch leaves on the second poll that finds it unchanged.
    for (int quiet_polls = 0; quiet_polls < 3;) {
        quiet_polls = engine().worker().poll() == 0 ? quiet_polls + 1 : 0;
    }
}

} // namespace nbx::osc::test
