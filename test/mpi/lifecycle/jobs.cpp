#include "lifecycle/jobs.hpp"

#include <gtest/gtest.h>

#include <array>
#include <filesystem>

namespace nbx::test {

MPI_Comm spawn_two_children()
{
    const testing::TestInfo &test = *testing::UnitTest::GetInstance()->current_test_info();
    std::string filter = std::string{"--gtest_filter="} + test.test_suite_name() + "." + test.name();
    std::string flag = spawned_flag;
    std::array<char *, 3> arguments{filter.data(), flag.data(), nullptr};
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments.data(), 2,
                   MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    return children;
}

#ifdef MPI_SESSION_NULL
Session::Session()
{
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session_);
}

Session::~Session()
{
    EXPECT_EQ(MPI_Session_finalize(&session_), MPI_SUCCESS);
}

MPI_Group Session::group(const char *process_set) const
{
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Group_from_session_pset(session_, process_set, &members);
    return members;
}

MPI_Comm Session::communicator(const std::string &tag, const char *process_set) const
{
    MPI_Group members = group(process_set);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_create_from_group(members, tag.c_str(), MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&members);
    return comm;
}
#endif

} // namespace nbx::test
