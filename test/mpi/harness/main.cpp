// The main of every program whose tests share one MPI_Init. --thread-multiple asks for that thread level.
#include "harness/report.hpp"

#include <gtest/gtest.h>
#include <mpi.h>

#include <string_view>

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    const bool threaded = argc > 1 && std::string_view{argv[1]} == "--thread-multiple";
    int provided = 0;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    const int status = nbx::test::run_tests();
    MPI_Finalize();
    return status;
}
