#include "harness/datatypes.hpp"

#include <algorithm>
#include <cstdlib>

namespace nbx::test {

Footprint footprint_of(Layout layout)
{
    if (layout.count == 0) {
        return {};
    }
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Aint lowest = 0;
    MPI_Aint span = 0;
    MPI_Type_get_extent(layout.type, &lower_bound, &extent);
    MPI_Type_get_true_extent(layout.type, &lowest, &span);
    const MPI_Aint to_last = (layout.count - 1) * extent;
    return {lowest + std::min<MPI_Aint>(to_last, 0), static_cast<std::size_t>(span + std::abs(to_last))};
}

Bytes pack(const void *buffer, Layout layout)
{
    int size = 0;
    MPI_Type_size(layout.type, &size);
    size *= layout.count;
    Bytes packed(size);
    if (int position = 0; size != 0) {
        MPI_Pack(buffer, layout.count, layout.type, packed.data(), size, &position, MPI_COMM_SELF);
    }
    return packed;
}

void unpack(const Bytes &packed, void *buffer, Layout layout)
{
    if (int position = 0; !packed.empty()) {
        MPI_Unpack(packed.data(), static_cast<int>(packed.size()), &position, buffer, layout.count,
                   layout.type, MPI_COMM_SELF);
    }
}

MPI_Datatype Datatypes::contiguous(int count, MPI_Datatype inner)
{
    MPI_Type_contiguous(count, inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::vector(int count, int length, int stride, MPI_Datatype inner)
{
    MPI_Type_vector(count, length, stride, inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::hvector(int count, int length, MPI_Aint stride, MPI_Datatype inner)
{
    MPI_Type_create_hvector(count, length, stride, inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::indexed(const Ints &lengths, const Ints &starts, MPI_Datatype inner)
{
    MPI_Type_indexed(static_cast<int>(starts.size()), lengths.data(), starts.data(), inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::hindexed(int length, const Offsets &starts, MPI_Datatype inner)
{
    MPI_Type_create_hindexed_block(static_cast<int>(starts.size()), length, starts.data(), inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::structure(const std::vector<Layout> &members, const Offsets &starts)
{
    Ints lengths;
    std::vector<MPI_Datatype> types;
    for (const Layout &member : members) {
        lengths.push_back(member.count);
        types.push_back(member.type);
    }
    MPI_Type_create_struct(static_cast<int>(starts.size()), lengths.data(), starts.data(), types.data(),
                           next());
    return commit_last();
}

MPI_Datatype Datatypes::subarray(const Ints &whole, const Ints &part, const Ints &corner, int order,
                                 MPI_Datatype inner)
{
    MPI_Type_create_subarray(static_cast<int>(whole.size()), whole.data(), part.data(), corner.data(), order,
                             inner, next());
    return commit_last();
}

MPI_Datatype Datatypes::resized(MPI_Aint lower_bound, MPI_Aint extent, MPI_Datatype inner)
{
    MPI_Type_create_resized(inner, lower_bound, extent, next());
    return commit_last();
}

MPI_Datatype Datatypes::duplicate(MPI_Datatype inner)
{
    MPI_Type_dup(inner, next());
    return commit_last();
}

void Datatypes::free_all()
{
    for (MPI_Datatype &type : made_) {
        MPI_Type_free(&type);
    }
    made_.clear();
}

MPI_Datatype *Datatypes::next()
{
    return &made_.emplace_back(MPI_DATATYPE_NULL);
}

MPI_Datatype Datatypes::commit_last()
{
    MPI_Type_commit(&made_.back());
    return made_.back();
}

} // namespace nbx::test
