// Derived datatypes in one line each, and the memory that a number of them covers.
#pragma once

#include "harness/bytes.hpp"
#include "harness/handles.hpp"

namespace nbx::test {

using Offsets = std::vector<MPI_Aint>;

// `count` consecutive instances of `type`.
struct Layout {
    int count = 0;
    MPI_Datatype type = MPI_BYTE;
};

// The smallest range of memory that holds a layout's data, relative to the buffer's address.
struct Footprint {
    MPI_Aint lowest = 0;
    std::size_t bytes = 0;
};

Footprint footprint_of(Layout layout);
Bytes pack(const void *buffer, Layout layout);
void unpack(const Bytes &packed, void *buffer, Layout layout);

// Makes committed datatypes, and frees them all together.
class Datatypes : Pinned {
public:
    Datatypes() = default;
    ~Datatypes() { free_all(); }

    MPI_Datatype contiguous(int count, MPI_Datatype inner);
    MPI_Datatype vector(int count, int length, int stride, MPI_Datatype inner);
    MPI_Datatype hvector(int count, int length, MPI_Aint stride, MPI_Datatype inner);
    MPI_Datatype indexed(const Ints &lengths, const Ints &starts, MPI_Datatype inner);
    MPI_Datatype hindexed(int length, const Offsets &starts, MPI_Datatype inner);
    MPI_Datatype structure(const std::vector<Layout> &members, const Offsets &starts);
    MPI_Datatype subarray(const Ints &whole, const Ints &part, const Ints &corner, int order,
                          MPI_Datatype inner);
    MPI_Datatype resized(MPI_Aint lower_bound, MPI_Aint extent, MPI_Datatype inner);
    MPI_Datatype duplicate(MPI_Datatype inner);

    void free_all();

private:
    MPI_Datatype *next();
    MPI_Datatype commit_last();

    std::vector<MPI_Datatype> made_;
};

} // namespace nbx::test
