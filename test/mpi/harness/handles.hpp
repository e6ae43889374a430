// Owners of MPI communicators, groups and info objects, and the small queries that tests share.
#pragma once

#include <mpi.h>

#include <string>
#include <utility>
#include <vector>

namespace nbx::test {

// A base for the types that own a resource and stay where they were made.
class Pinned {
public:
    Pinned(const Pinned &) = delete;
    Pinned(Pinned &&) = delete;
    Pinned &operator=(const Pinned &) = delete;
    Pinned &operator=(Pinned &&) = delete;

protected:
    Pinned() = default;
    ~Pinned() = default;
};

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
MPI_Aint address_of(const void *location);

// Collective: every rank's value, in rank order.
std::vector<MPI_Aint> gather_from_all(MPI_Aint mine, MPI_Comm comm);

// An empty message, to order events on two ranks.
void notify(int rank, MPI_Comm comm);
void await_notice(int rank, MPI_Comm comm);

class Comm : Pinned {
public:
    static Comm split(MPI_Comm parent, int colour, int key);
    static Comm same_host(MPI_Comm parent);
    static Comm borrowed(MPI_Comm comm) { return {comm, false}; }
    ~Comm();

    MPI_Comm get() const { return comm_; }

private:
    Comm(MPI_Comm comm, bool owned) : comm_{comm}, owned_{owned} {}

    MPI_Comm comm_;
    bool owned_;
};

class Group : Pinned {
public:
    Group(MPI_Comm comm, const std::vector<int> &ranks);
    ~Group();

    MPI_Group get() const { return group_; }

private:
    MPI_Group group_ = MPI_GROUP_NULL;
};

using Hints = std::vector<std::pair<std::string, std::string>>;

// MPI_INFO_NULL when there are no hints.
class Info : Pinned {
public:
    explicit Info(const Hints &hints);
    ~Info();

    MPI_Info get() const { return info_; }

private:
    MPI_Info info_ = MPI_INFO_NULL;
};

} // namespace nbx::test
