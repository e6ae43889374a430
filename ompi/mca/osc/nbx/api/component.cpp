// SPDX-License-Identifier: BSD-3-Clause
// The component's life cycle, and the calls on a window as a whole.
#include "ompi/mca/osc/nbx/setup/component.hpp"
#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/setup/host_register.hpp"
#include "ompi/mca/osc/nbx/setup/lifetime.hpp"
#include "ompi/mca/osc/nbx/window/dynamic.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/config/parameters.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"

using namespace nbx::osc;

namespace {

// Not a static object: a program that exits without finalizing must not tear UCX down under other threads.
Component *component = nullptr;
// A tool may read the counters while another thread starts or ends a session.
std::mutex life_cycle;
Totals totals_of_past_sessions{};
std::optional<nbx::Reason> mistake_in_parameters;

} // namespace

void nbx_register_table(const nbx_parameter_table_t *table)
{
    mistake_in_parameters = nbx::register_parameters(*table);
}

void nbx_report_abi_mismatch(const nbx_creation_t *creation, const char *mismatch)
try {
    report_abi_mismatch(*creation, mismatch);
} catch (const std::exception &) {
    nbx_print(mismatch);
}

bool nbx_component_is_everywhere(ompi_communicator_t *comm)
try {
    return component->is_everywhere(Comm{comm});
} catch (const std::exception &) {
    return true; // our own query will end the job
}

void nbx_component_announce(void)
{
    HostRegister::sign();
}

bool nbx_component_init(const nbx_parameters_t *parameters, int verbosity)
{
    const std::lock_guard lock{life_cycle};
    verbose_log.set_level(verbosity);
    nbx::ask_for_program_heap(parameters->shared.shortcuts);
    component = new (std::nothrow)
        Component{*parameters, std::exchange(mistake_in_parameters, {}), totals_of_past_sessions};
    return component != nullptr;
}

void nbx_component_before_finalize(void)
{
    for (Engine *engine : Engine::running()) {
        guarded(static_cast<int>(nbx_rank_in_job(nbx_own_name())), "MPI_Finalize",
                [&] { return finish_transfers(*engine); });
    }
}

void nbx_component_finalize(void)
{
    const std::lock_guard lock{life_cycle};
    if (component != nullptr) {
        totals_of_past_sessions = component->totals();
    }
    delete std::exchange(component, nullptr);
    HostRegister::remove();
}

const char *nbx_counter_name(size_t index)
{
    return index < totals_of_past_sessions.size() ? name_of_total(index) : nullptr;
}

uint64_t nbx_counter_total(size_t index)
{
    const std::lock_guard lock{life_cycle};
    return (component != nullptr ? component->totals() : totals_of_past_sessions)[index];
}

int nbx_component_progress(void)
{
    return static_cast<int>(Component::progress());
}

void nbx_abort_for_lack_of_memory(void)
{
    nbx::MemoryReserve::spend();
    guarded(static_cast<int>(nbx_own_name()), "making a window", [] {
        return Status{nbx::blame_limit({nbx::Cause::out_of_memory, "allocating", "out of memory"})};
    });
    nbx_end_job();
}

int nbx_component_query(const nbx_creation_t *creation)
try {
    return component->query(*creation);
} catch (const std::exception &) {
    nbx_abort_for_lack_of_memory();
    return -1;
}

int nbx_window_create(const nbx_creation_t *creation, nbx_window_t **handle, void **base)
try {
    std::unique_ptr<Window> window;
    const int error_class = component->create(*creation, window);
    if (window != nullptr) {
        *base = pointer_to(window->entry(window->rank()).base);
        *handle = window.release();
    }
    return error_class;
} catch (const std::exception &) {
    nbx_abort_for_lack_of_memory();
    return MPI_ERR_NO_MEM;
}

int nbx_window_free(nbx_window_t *handle)
{
    Window &window = Window::from(handle);
    const int error_class = guarded(window.rank(), "MPI_Win_free", [&] { return shut_down(window); });
    if (error_class == MPI_SUCCESS) {
        delete &window;
    }
    return error_class;
}

void nbx_window_abandon(nbx_window_t *handle)
{
    Window &window = Window::from(handle);
    guarded(window.rank(), "MPI_Finalize", [&] {
        abandon(std::unique_ptr<Window>{&window});
        return Status{};
    });
}

int nbx_window_attach(nbx_window_t *handle, const void *base, size_t size)
{
    Window &window = Window::from(handle);
    return guarded(window.rank(), "MPI_Win_attach", [&] { return attach(window, base, size); });
}

int nbx_window_detach(nbx_window_t *handle, const void *base)
{
    Window &window = Window::from(handle);
    return guarded(window.rank(), "MPI_Win_detach", [&] { return detach(window, base); });
}

int nbx_window_shared_query(nbx_window_t *handle, int rank, size_t *size, ptrdiff_t *disp_unit, void **base)
{
    Window &window = Window::from(handle);
    LoadableMemory memory;
    const int error_class =
        guarded(window.rank(), "MPI_Win_shared_query", [&] { return query_memory(window, rank, memory); });
    *size = memory.size;
    *disp_unit = memory.disp_unit;
    *base = memory.base;
    return error_class;
}

const char *nbx_window_hint_key(nbx_window_t *handle, size_t index)
{
    return Window::from(handle).hints().key(index);
}

const char *nbx_window_hint(nbx_window_t *handle, const char *key, const char *wanted)
{
    Window &window = Window::from(handle);
    const std::lock_guard locked{window.worker()};
    if (wanted != nullptr) {
        guarded(window.rank(), "MPI_Win_set_info", [&] {
            window.hints().offer(key, wanted);
            return Status{};
        });
    }
    return window.hints().value(key);
}
