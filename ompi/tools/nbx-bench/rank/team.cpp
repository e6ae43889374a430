// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/rank/team.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <array>
#include <chrono>
#include <set>

#include <sched.h>

namespace nbx::bench {
namespace {

std::optional<int> lowest_rank_where(const Team &team, bool holds)
{
    int lowest = holds ? team.rank : team.size;
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return lowest < team.size ? std::optional{lowest} : std::nullopt;
}

std::string gather_host_names(const Team &team)
{
    using Name = std::array<char, MPI_MAX_PROCESSOR_NAME>;
    Name own{};
    int length = 0;
    MPI_Get_processor_name(own.data(), &length);
    std::vector<Name> all(team.rank == 0 ? team.size : 0);
    MPI_Gather(&own, sizeof own, MPI_CHAR, all.data(), sizeof own, MPI_CHAR, 0, MPI_COMM_WORLD);
    std::set<std::string_view> seen;
    std::string names;
    for (const Name &name : all) {
        if (seen.insert(name.data()).second) {
            names += text(names.empty() ? "" : ",", name.data());
        }
    }
    return names;
}

void count_cores(Team &team, MPI_Comm host)
{
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    team.has_room_for_threads = !on_any_rank(CPU_COUNT(&cores) == 1);
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, host);
    team.shares_cores = on_any_rank(team.rank_on_host >= CPU_COUNT(&cores));
}

} // namespace

Team Team::gather()
{
    Team team;
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &team.rank_on_host);
    int first_on_host = team.rank;
    MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
    count_cores(team, host);
    MPI_Comm_free(&host);

    team.hosts = static_cast<int>(sum_over_ranks(team.rank_on_host == 0 ? 1 : 0));
    team.host_names = gather_host_names(team);
    team.near = lowest_rank_where(team, first_on_host == 0 && team.rank != 0);
    team.far = lowest_rank_where(team, first_on_host != 0);
    return team;
}

long sum_over_ranks(long own)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return own;
}

bool on_any_rank(bool own)
{
    return sum_over_ranks(own ? 1 : 0) != 0;
}

std::string first_complaint(const Team &team, std::string own)
{
    const auto rank = lowest_rank_where(team, !own.empty());
    if (!rank) {
        return {};
    }
    constexpr int max_length = 400;
    own.resize(max_length);
    MPI_Bcast(own.data(), max_length, MPI_CHAR, *rank, MPI_COMM_WORLD);
    return text("on rank ", *rank, ": ", own.substr(0, own.find('\0')));
}

double seconds_now() noexcept
{
    return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

} // namespace nbx::bench
