// The ways other than MPI_COMM_WORLD to come by processes: spawning, and Sessions.
#pragma once

#include "harness/handles.hpp"

#include <string>

namespace nbx::test {

inline constexpr const char *spawned_flag = "--spawned";

// Collective over MPI_COMM_WORLD. The children run the current test.
MPI_Comm spawn_two_children();

#ifdef MPI_SESSION_NULL
class Session : Pinned {
public:
    Session();
    ~Session();

    // The caller frees what these return.
    MPI_Group group(const char *process_set = "mpi://WORLD") const;
    MPI_Comm communicator(const std::string &tag, const char *process_set = "mpi://WORLD") const;

private:
    MPI_Session session_ = MPI_SESSION_NULL;
};
#endif

} // namespace nbx::test
