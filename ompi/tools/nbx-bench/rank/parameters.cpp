// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/parameters.hpp"

#include "ompi/tools/nbx-bench/rank/answer.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <cstdlib>
#include <cstring>

namespace nbx::bench {
namespace {

std::string variable_for(const std::string &name)
{
    return "OMPI_MCA_" + name;
}

bool is_string(int index)
{
    int unused = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_T_cvar_get_info(index, nullptr, nullptr, &unused, &type, nullptr, nullptr, nullptr, &unused, &unused);
    return type == MPI_CHAR;
}

} // namespace

Parameters::~Parameters()
{
    if (is_started_) {
        MPI_T_finalize();
    }
}

std::optional<std::string> Parameters::value_of(const std::string &name)
{
    int provided = 0;
    is_started_ = is_started_ || MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_SUCCESS;
    int index = 0;
    int count = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS) {
        return std::nullopt;
    }
    // Open MPI copies a string whole, whatever count it gave.
    std::vector<char> value(std::size_t{1} << 17);
    MPI_T_cvar_read(handle, value.data());
    MPI_T_cvar_handle_free(&handle);
    std::size_t size = 0;
    std::memcpy(&size, value.data(), sizeof size);
    return is_string(index) ? text(value.data()) : text(size);
}

std::string Parameters::read(const std::string &name)
{
    const auto value = value_of(name);
    return value ? ok(*value) : unsupported("there is no such parameter");
}

std::string Parameters::verify(const Team &team, const std::string &name)
{
    const char *given = std::getenv(variable_for(name).c_str());
    const auto value = value_of(name);
    const bool holds = given != nullptr && value == given;
    const std::string complaint =
        first_complaint(team, holds ? "" : text(name, value ? " = " + *value : " is unknown"));
    return complaint.empty() ? ok("") : unsupported(complaint);
}

void set_parameter(const std::string &name, const std::string &value)
{
    setenv(variable_for(name).c_str(), value.c_str(), 1);
}

} // namespace nbx::bench
