// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-doctor/finding.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"

#include <map>

namespace nbx::doctor {

// The components that Open MPI can load and their parameters, read through MPI_T. That must be done before
// MPI_Init, which closes the pml components that it has not chosen.
class Installation {
public:
    // `needs_nbx_env` says that the doctor has added nbx's directory to the search path, as nbx-env does.
    explicit Installation(bool needs_nbx_env);

    bool needs_nbx_env() const noexcept { return needs_nbx_env_; }
    bool knows(const std::string &parameter) const { return parameters_.contains(parameter); }
    std::string text(const std::string &parameter, const std::string &fallback = {}) const;
    int number(const std::string &parameter, int fallback) const;
    // The parameters of all of nbx's components.
    Names names_of_nbx() const;

    bool has(const std::string &component) const;
    bool is_selectable(const std::string &component) const;
    bool is_named(const std::string &component, const std::string &framework = "osc") const;

    // What keeps Open MPI from using osc/nbx.
    std::optional<Reason> obstacle() const;

private:
    std::map<std::string, std::string> parameters_;
    bool needs_nbx_env_;
};

inline constexpr const char *search_path_variable = "OMPI_MCA_mca_base_component_path";

// Where the components were installed with this doctor, if Open MPI does not look there and the user has set
// no search path.
std::optional<std::string> unsearched_component_directory();

// "Open MPI v5.0.7"
std::string open_mpi_version();

} // namespace nbx::doctor
