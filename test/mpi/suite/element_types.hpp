// The predefined datatypes, each with the operations that MPI allows on it and their values in plain C++.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace nbx::test {

enum class Side : std::uint8_t { origin, target };

// How one C++ representation behaves. The pointers need not be aligned.
struct Arithmetic {
    std::size_t extent;
    void (*sample)(void *element, std::size_t index, Side side);
    void (*reduce)(MPI_Op op, const void *operand, void *element);
    bool (*equal)(const void *left, const void *right);
};

struct NamedOp {
    const char *name;
    MPI_Op op;
};

struct ElementType {
    std::string name;
    MPI_Datatype type;
    Arithmetic arithmetic;
    std::vector<NamedOp> ops; // MPI_REPLACE and MPI_NO_OP included
    bool swappable;           // compare-and-swap accepts it
};

std::vector<ElementType> element_types();

} // namespace nbx::test
