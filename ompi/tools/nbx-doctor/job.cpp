// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/job.hpp"

#include <array>
#include <cstdlib>
#include <numeric>

#include <mpi.h>
#include <unistd.h>

namespace nbx::doctor {

bool Job::is_launched() noexcept
{
    return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

Job::Job()
{
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    host_ = name.data();
    if (is_launched_) {
        MPI_Init(nullptr, nullptr);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &size_);
    }
}

Job::~Job()
{
    if (is_launched_) {
        MPI_Finalize();
    }
}

std::vector<Blob> Job::exchange(const Blob &mine) const
{
    if (!is_launched_) {
        return {mine};
    }
    const int own_size = static_cast<int>(mine.size());
    std::vector<int> sizes(size_);
    MPI_Allgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> starts(size_ + 1);
    std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
    Blob all(starts.back());
    MPI_Allgatherv(mine.data(), own_size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    std::vector<Blob> blobs;
    blobs.reserve(size_);
    for (int rank = 0; rank < size_; ++rank) {
        blobs.emplace_back(all.begin() + starts[rank], all.begin() + starts[rank + 1]);
    }
    return blobs;
}

std::vector<std::int32_t> Job::other_local_pids() const
{
    if (!is_launched_) {
        return {};
    }
    MPI_Comm local = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
    int count = 0;
    MPI_Comm_size(local, &count);
    const std::int32_t own = getpid();
    std::vector<std::int32_t> pids(count);
    MPI_Allgather(&own, 1, MPI_INT32_T, pids.data(), 1, MPI_INT32_T, local);
    MPI_Comm_free(&local);
    std::erase(pids, own);
    return pids;
}

} // namespace nbx::doctor
