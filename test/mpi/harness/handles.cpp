#include "harness/handles.hpp"

namespace nbx::test {

int rank_in(MPI_Comm comm)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

MPI_Aint address_of(const void *location)
{
    MPI_Aint address = 0;
    MPI_Get_address(location, &address);
    return address;
}

std::vector<MPI_Aint> gather_from_all(MPI_Aint mine, MPI_Comm comm)
{
    std::vector<MPI_Aint> all(size_of(comm));
    MPI_Allgather(&mine, 1, MPI_AINT, all.data(), 1, MPI_AINT, comm);
    return all;
}

void notify(int rank, MPI_Comm comm)
{
    MPI_Send(nullptr, 0, MPI_BYTE, rank, 0, comm);
}

void await_notice(int rank, MPI_Comm comm)
{
    MPI_Recv(nullptr, 0, MPI_BYTE, rank, 0, comm, MPI_STATUS_IGNORE);
}

Comm Comm::split(MPI_Comm parent, int colour, int key)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(parent, colour, key, &comm);
    return {comm, true};
}

Comm Comm::same_host(MPI_Comm parent)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    return {comm, true};
}

Comm::~Comm()
{
    if (owned_) {
        MPI_Comm_free(&comm_);
    }
}

Group::Group(MPI_Comm comm, const std::vector<int> &ranks)
{
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &everyone);
    MPI_Group_incl(everyone, static_cast<int>(ranks.size()), ranks.data(), &group_);
    MPI_Group_free(&everyone);
}

Group::~Group()
{
    MPI_Group_free(&group_);
}

Info::Info(const Hints &hints)
{
    if (!hints.empty()) {
        MPI_Info_create(&info_);
    }
    for (const auto &[key, value] : hints) {
        MPI_Info_set(info_, key.c_str(), value.c_str());
    }
}

Info::~Info()
{
    if (info_ != MPI_INFO_NULL) {
        MPI_Info_free(&info_);
    }
}

} // namespace nbx::test
