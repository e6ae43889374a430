#include "harness/counters.hpp"

#include <mpi.h>

#include <array>
#include <string_view>

namespace nbx::test {
namespace {

// Each counts from the moment that its handle is made.
std::map<std::string, MPI_T_pvar_handle> new_handles(MPI_T_pvar_session session, std::string_view prefix)
{
    std::map<std::string, MPI_T_pvar_handle> handles;
    int variables = 0;
    MPI_T_pvar_get_num(&variables);
    for (int index = 0; index < variables; ++index) {
        std::array<char, 256> name{};
        int length = name.size();
        MPI_T_pvar_get_info(index, name.data(), &length, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                            nullptr, nullptr, nullptr, nullptr);
        if (std::string_view{name.data()}.starts_with(prefix)) {
            MPI_T_pvar_handle_alloc(session, index, nullptr, &handles[name.data() + prefix.size()], &length);
        }
    }
    return handles;
}

// Kept to the end, since starting MPI_T loads every component.
MPI_T_pvar_session the_session()
{
    static MPI_T_pvar_session session = [] {
        int level = 0;
        MPI_Query_thread(&level);
        MPI_T_init_thread(level, &level);
        MPI_T_pvar_session made = MPI_T_PVAR_SESSION_NULL;
        MPI_T_pvar_session_create(&made);
        return made;
    }();
    return session;
}

} // namespace

Counts counted_during(const std::function<void()> &action, std::string_view prefix)
{
    auto handles = new_handles(the_session(), prefix);
    action();
    Counts growth;
    for (auto &[name, handle] : handles) {
        unsigned long long value = 0;
        MPI_T_pvar_read(the_session(), handle, &value);
        MPI_T_pvar_handle_free(the_session(), &handle);
        if (value != 0) {
            growth[name] = value;
        }
    }
    return growth;
}

} // namespace nbx::test
