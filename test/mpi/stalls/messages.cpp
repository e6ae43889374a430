// hangs NAME: three ranks whose messages never match, for the script `stalls/run` to read the reports of.
#include <mpi.h>

#include <array>
#include <chrono>
#include <fcntl.h>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>

namespace {

int value = 0;

void receive(int source, int tag, MPI_Comm comm)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

// Rank 0 leads into the cycle, and is no part of it.
void crossed_receives(int rank, MPI_Comm comm)
{
    if (rank == 2) {
        MPI_Send(&value, 1, MPI_INT, 1, 8, comm);
    }
    receive(rank == 1 ? 2 : 1, 7, comm);
}

void missed_broadcast(int rank, MPI_Comm comm)
{
    if (rank == 1) {
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
    } else if (rank == 2) {
        MPI_Send(&value, 1, MPI_INT, 0, 3, MPI_COMM_WORLD);
    }
}

// What OpenCoarrays makes of `sync images` against `sync all`.
void wait_against_barrier(int rank, MPI_Comm comm)
{
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(comm, rank / 2, rank, &pair);
    if (rank == 0) {
        int index = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(&value, 1, MPI_INT, 1, 5, comm, &request);
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(pair);
}

// Rank 2 tests a request between other work, which is no wait.
void reliance_on_buffering(int rank, MPI_Comm comm)
{
    static std::array<char, 8192> data{};
    for (int sent = 0; rank != 2 && sent < 1000; ++sent) {
        MPI_Send(data.data(), data.size(), MPI_CHAR, 1 - rank, 4, comm);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    for (int is_done = 0; is_done == 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE)) {
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, std::function<void(int, MPI_Comm)>> hangs{
        {"crossed-receives", crossed_receives},
        {"missed-broadcast", missed_broadcast},
        {"wait-against-barrier", wait_against_barrier},
        {"reliance-on-buffering", reliance_on_buffering},
    };
    MPI_Init(&argc, &argv);
    // On a crowded machine a rank can start seconds late. The others then rightly report that wait too.
    const int error_output = dup(STDERR_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    int rank = 0;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, "grid");
    MPI_Comm_rank(comm, &rank);
    MPI_Barrier(comm);
    dup2(error_output, STDERR_FILENO);
    hangs.at(argv[1])(rank, comm);
    MPI_Finalize();
}
