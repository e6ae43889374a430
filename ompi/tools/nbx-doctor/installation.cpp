// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/installation.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <mpi.h>
#include <unistd.h>

namespace nbx::doctor {
namespace {

std::string read_value(int index, MPI_Datatype type)
{
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int count = 0;
    if (MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS) {
        return {};
    }
    // Open MPI copies a string whole, whatever count it gave.
    std::vector<char> value(std::size_t{1} << 17);
    MPI_T_cvar_read(handle, value.data());
    MPI_T_cvar_handle_free(&handle);
    if (type == MPI_CHAR) {
        return value.data();
    }
    if (type == MPI_UNSIGNED_LONG || type == MPI_UNSIGNED_LONG_LONG) {
        return std::to_string(load<std::size_t>(value.data()));
    }
    return std::to_string(type == MPI_INT ? load<int>(value.data()) : static_cast<int>(value.front() != 0));
}

bool is_of_nbx(const std::string &parameter) noexcept
{
    return mentions(parameter, "_nbx_");
}

bool is_of_interest(const std::string &parameter)
{
    static const Names others =
        items_of("osc pml osc_ucx_priority mca_base_component_path mca_base_param_files "
                 "mca_base_override_param_file mca_base_envar_file_prefix");
    return is_of_nbx(parameter) || holds(others, parameter);
}

std::map<std::string, std::string> read_parameters()
{
    std::map<std::string, std::string> parameters;
    int count = 0;
    if (int provided = 0; MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS) {
        return parameters;
    }
    MPI_T_cvar_get_num(&count);
    for (int index = 0; index < count; ++index) {
        std::array<char, 256> letters{};
        int size = letters.size();
        int unused = 0;
        MPI_Datatype type = MPI_DATATYPE_NULL;
        MPI_T_cvar_get_info(index, letters.data(), &size, &unused, &type, nullptr, nullptr, nullptr, &unused,
                            &unused);
        const std::string name = letters.data();
        if (is_of_interest(name)) {
            parameters[name] = read_value(index, type);
        }
    }
    MPI_T_finalize();
    return parameters;
}

} // namespace

Installation::Installation(bool needs_nbx_env) : parameters_{read_parameters()}, needs_nbx_env_{needs_nbx_env}
{
}

Names Installation::names_of_nbx() const
{
    Names names;
    for (const auto &[name, value] : parameters_) {
        if (is_of_nbx(name)) {
            names.push_back(name);
        }
    }
    return names;
}

std::string Installation::text(const std::string &parameter, const std::string &fallback) const
{
    const auto found = parameters_.find(parameter);
    return found == parameters_.end() ? fallback : found->second;
}

int Installation::number(const std::string &parameter, int fallback) const
{
    return static_cast<int>(std::strtol(text(parameter, std::to_string(fallback)).c_str(), nullptr, 10));
}

bool Installation::has(const std::string &component) const
{
    return std::any_of(parameters_.begin(), parameters_.end(), [&](const auto &parameter) {
        return parameter.first.starts_with("osc_" + component + "_");
    });
}

bool Installation::is_named(const std::string &component, const std::string &framework) const
{
    return !text(framework).starts_with('^') && holds(items_of(text(framework)), component);
}

bool Installation::is_selectable(const std::string &component) const
{
    const std::string selection = text("osc");
    if (selection.starts_with('^')) {
        return !holds(items_of(selection.substr(1)), component);
    }
    return selection.empty() || is_named(component);
}

std::optional<Reason> Installation::obstacle() const
{
    if (!is_selectable("nbx")) {
        return Reason{Cause::missing_on_rank, "looking for osc/nbx", "the parameter osc leaves it out",
                      "osc=" + text("osc"), "Name nbx in the parameter osc, or unset that parameter."};
    }
    if (!has("nbx")) {
        return Reason{Cause::missing_on_rank,
                      "looking for osc/nbx",
                      "Open MPI has loaded no mca_osc_nbx.so from " + text("mca_base_component_path"),
                      {},
                      "Start programs with nbx-env, as in: nbx-env mpirun ./app. If the file is there, --mca "
                      "mca_base_component_show_load_errors 1 shows why it does not load."};
    }
    if (const std::string mismatch = text("osc_nbx_abi_mismatch"); !mismatch.empty()) {
        return Reason{Cause::abi_mismatch, "loading osc/nbx", mismatch};
    }
    return std::nullopt;
}

std::optional<std::string> unsearched_component_directory()
{
    const std::string_view searched = NBX_OMPI_COMPONENT_DIR; // empty in Open MPI's own tree
    const bool is_unsearched = !searched.empty() && searched != NBX_COMPONENT_DIR &&
                               !value_of_variable(search_path_variable) &&
                               access(NBX_COMPONENT_DIR "/mca_osc_nbx.so", F_OK) == 0;
    return is_unsearched ? std::optional<std::string>{NBX_COMPONENT_DIR} : std::nullopt;
}

std::string open_mpi_version()
{
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> letters{};
    int size = 0;
    MPI_Get_library_version(letters.data(), &size);
    const std::string version = letters.data();
    return version.substr(0, version.find(','));
}

} // namespace nbx::doctor
