// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/lifetime.hpp"

#include "ompi/mca/osc/nbx/datatype/device.hpp"
#include "ompi/mca/osc/nbx/setup/network_setup.hpp"
#include "ompi/mca/osc/nbx/setup/shared_segment.hpp"
#include "ompi/mca/osc/nbx/setup/window_gather.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"

#include <cstring>

namespace nbx::osc {
namespace {

Hints hints_for(const nbx_creation_t &call, const nbx_parameters_t &parameters)
{
    Hints hints{call.flavor, parameters};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    for (std::size_t index = 0; const char *key = hints.key(index); ++index) {
        if (nbx_info_get(call.info, key, value.data(), value.size())) {
            hints.offer(key, value.data());
        }
    }
    hints.seal();
    return hints;
}

std::vector<int> find_local_ranks(const Comm &comm, Runtime &runtime)
{
    std::vector<int> local_ranks;
    for (int rank = 0; rank < comm.size(); ++rank) {
        if (rank == comm.rank() || runtime.peers().is_local(comm.process(rank))) {
            local_ranks.push_back(rank);
        }
    }
    return local_ranks;
}

// The steps of making a window, and what they have made so far.
class Builder {
public:
    Builder(Comm &comm, const nbx_creation_t &call, const Window::Setup &setup, Hints hints)
        : comm_{comm}, call_{call}, setup_{setup}, hints_{std::move(hints)}
    {
        table_.local_ranks = find_local_ranks(comm, setup.runtime);
        entry_.process = setup.runtime.self().name;
        entry_.window = setup.id;
        entry_.worker = setup.engine.worker().id().index;
        entry_.size = call.size;
        entry_.disp_unit = call.disp_unit;
        entry_.local_ranks = static_cast<std::uint32_t>(table_.local_ranks.size());
        entry_.may_be_device = setup.has_accelerator && (call.flavor == MPI_WIN_FLAVOR_DYNAMIC ||
                                                         (call.size != 0 && nbx_is_device_memory(call.base)));
    }

    std::optional<Reason> prepare_own_part()
    {
        if (auto failure = find_memory()) {
            return failure;
        }
        if (call_.flavor != MPI_WIN_FLAVOR_DYNAMIC) {
            own_.exposed.memory = ExposedMemory{pointer_to(entry_.base), call_.size, entry_.may_be_device};
        }
        if (auto failure = make_control_block()) {
            return failure;
        }
        auto failure = is_all_mapped() || !setup_.runtime.context() ? std::nullopt : offer_to_ucx();
        offer_network_atomics();
        return failure;
    }

    std::optional<ErrorReport> exchange(const std::optional<Reason> &failure)
    {
        entry_.failed = failure.has_value();
        gather_rows(comm_, setup_.runtime, entry_, packed_key_, table_);
        if (comm_.failure() || table_.count(&WindowEntry::failed) != 0) {
            return comm_.gather_errors(failure);
        }
        table_.uses_ucx_atomics = table_.count(&WindowEntry::offers_atomics) == table_.size();
        own_.exposed.has_network_atomics =
            table_.count(&WindowEntry::offers_network_atomics) == table_.size();
        table_.rows.evict();
        return std::nullopt;
    }

    std::unique_ptr<Window> finish()
    {
        return std::make_unique<Window>(setup_, std::move(hints_), std::move(own_), std::move(table_));
    }

private:
    std::optional<Reason> make_control_block()
    {
        const std::size_t size = ControlBlock::size_with(entry_.local_ranks);
        own_.control_registration = network_.allocate_by_ucx(size, alignof(ControlBlock));
        if (own_.control_registration) {
            own_.exposed.control =
                static_cast<ControlBlock *>(std::memset(own_.control_registration->address(), 0, size));
            return std::nullopt;
        }
        auto control = setup_.runtime.heap().allocate(size, alignof(ControlBlock));
        if (!control) {
            return control.reason();
        }
        own_.control = std::move(*control);
        own_.exposed.control = reinterpret_cast<ControlBlock *>(own_.control.data());
        entry_.control = own_.control.address();
        return std::nullopt;
    }

    // If any rank cannot, all use messages.
    void offer_network_atomics()
    {
        if (!network_.is_possible()) {
            return;
        }
        if (!own_.control_registration) {
            if (auto registration =
                    setup_.runtime.context().register_memory(own_.exposed.control, sizeof(ControlBlock))) {
                own_.control_registration = std::move(*registration);
            }
        }
        if (own_.control_registration) {
            entry_.offers_network_atomics = true;
            entry_.network_control = address_of(own_.exposed.control);
            entry_.control_key_size =
                static_cast<std::uint32_t>(own_.control_registration->packed_key().size());
            add_key(own_.control_registration->packed_key());
        }
    }

    void add_key(Bytes key)
    {
        packed_key_.insert(packed_key_.end(), key.begin(), key.end());
        entry_.key_size = static_cast<std::uint32_t>(packed_key_.size());
    }

    std::optional<Reason> find_memory()
    {
        if (call_.flavor == MPI_WIN_FLAVOR_SHARED) {
            const Share share{call_.size, hints_.alignment(), hints_.is_set(Hint::noncontiguous) ? 1U : 0U};
            auto segment = make_shared_segment(comm_, setup_.runtime, share);
            if (!segment) {
                return segment.reason();
            }
            own_.memory = std::move(segment->block);
            own_.segment = std::move(segment->start);
            entry_.memory.offset = segment->own_offset;
            entry_.base = address_of(own_.segment.get()) + segment->own_offset;
        } else if (call_.flavor == MPI_WIN_FLAVOR_ALLOCATE &&
                   (ucx_memory_ = network_.allocate_by_ucx(call_.size, hints_.alignment()))) {
            entry_.base = address_of(ucx_memory_->address());
        } else if (call_.flavor == MPI_WIN_FLAVOR_ALLOCATE) {
            auto block = setup_.runtime.heap().allocate(call_.size, hints_.alignment());
            if (!block) {
                return block.reason();
            }
            own_.memory = std::move(*block);
            entry_.memory = own_.memory.address();
            entry_.base = address_of(own_.memory.data());
        } else {
            entry_.base = address_of(call_.base);
            entry_.memory = locate_in_program_heap(call_.base, call_.size);
        }
        return std::nullopt;
    }

    // Then UCX has no part in the window, and its memory need not be pinned.
    bool is_all_mapped() const noexcept
    {
        const bool is_ours =
            call_.flavor == MPI_WIN_FLAVOR_ALLOCATE || call_.flavor == MPI_WIN_FLAVOR_SHARED || entry_.memory;
        return setup_.shortcuts && !setup_.has_accelerator && (is_ours || comm_.size() == 1) &&
               table_.local_ranks.size() == static_cast<std::size_t>(comm_.size());
    }

    // A window may be read-only, or start at MPI_BOTTOM and so have holes.
    bool is_for_messages_only() const
    {
        return call_.flavor == MPI_WIN_FLAVOR_CREATE && !entry_.may_be_device &&
               !is_writable(entry_.base, call_.size);
    }

    std::optional<Reason> offer_to_ucx()
    {
        entry_.offers_atomics = hints_.is_set(Hint::acc_single_intrinsic) && !entry_.may_be_device;
        ExposedRegion *region = own_.exposed.memory.find(0);
        // A shared window has no address where its allocator has failed.
        if (region == nullptr ||
            (entry_.base == entry_.memory.offset && call_.flavor == MPI_WIN_FLAVOR_SHARED)) {
            return std::nullopt;
        }
        if (entry_.may_be_device && !ucx_reaches_devices(setup_.runtime.context())) {
            return std::nullopt;
        }
        // UCX reads atomically by adding zero, which is a write.
        if (entry_.offers_atomics && is_for_messages_only()) {
            return std::nullopt;
        }
        auto registration =
            ucx_memory_ ? std::move(*ucx_memory_)
                        : setup_.runtime.context().register_memory(pointer_to(entry_.base), call_.size);
        if (!registration) {
            return is_for_messages_only() ? std::nullopt : std::optional{registration.reason()};
        }
        add_key(region->registration.emplace(std::move(*registration)).packed_key());
        return std::nullopt;
    }

    Comm &comm_;
    const nbx_creation_t &call_;
    Window::Setup setup_;
    Hints hints_;
    OwnPart own_;
    WindowEntry entry_;
    std::optional<Registration> ucx_memory_; // until the exposed region owns it
    Blob packed_key_;
    WindowTable table_;
    NetworkSetup network_{comm_, setup_, table_.local_ranks};
};

WindowId reserve_id(Engine &engine)
{
    const std::lock_guard locked{engine.worker()};
    return engine.reserve_id();
}

} // namespace

std::variant<std::unique_ptr<Window>, ErrorReport> create_window(Comm &comm, const nbx_creation_t &call,
                                                                 const nbx_parameters_t &parameters,
                                                                 RemoteAtomics remote_atomics,
                                                                 Runtime &runtime, Engine &engine)
{
    const Window::Setup setup{runtime,
                              engine,
                              reserve_id(engine),
                              comm.rank(),
                              call.flavor,
                              parameters.shared.shortcuts,
                              nbx_has_accelerator(),
                              call.win,
                              remote_atomics};
    Builder builder{comm, call, setup, hints_for(call, parameters)};
    auto report = builder.exchange(builder.prepare_own_part());

    const std::lock_guard locked{engine.worker()};
    if (report) {
        engine.release_id(setup.id);
        return std::move(*report);
    }
    auto window = builder.finish();
    window->open();
    return window;
}

} // namespace nbx::osc
