#include "suite/element_types.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace nbx::test {
namespace {

// Seven and nine samples meet in every combination within 63 elements. Sums and products fit a signed byte.
int small_sample(std::size_t index, Side side)
{
    static constexpr std::array origin{3, 0, -2, 1, 11, -1, 6};
    static constexpr std::array target{5, 3, 0, -9, 1, -2, 10, 0, -1};
    return side == Side::origin ? origin.at(index % origin.size()) : target.at(index % target.size());
}

// Negative samples become the largest values of an unsigned type, where sums and products wrap.
template <class T>
struct Integer {
    using Value = T;

    static T sample(std::size_t index, Side side) { return static_cast<T>(small_sample(index, side)); }

    static T reduce(MPI_Op op, T a, T b)
    {
        if (op == MPI_MAX || op == MPI_MIN) {
            return op == MPI_MAX ? std::max(a, b) : std::min(a, b);
        }
        return static_cast<T>(reduce_bits(op, static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
    }

    static std::uint64_t reduce_bits(MPI_Op op, std::uint64_t a, std::uint64_t b)
    {
        const std::array<std::pair<MPI_Op, std::uint64_t>, 8> results{{
            {MPI_SUM, a + b},
            {MPI_PROD, a * b},
            {MPI_BAND, a & b},
            {MPI_BOR, a | b},
            {MPI_BXOR, a ^ b},
            {MPI_LAND, a != 0 && b != 0},
            {MPI_LOR, a != 0 || b != 0},
            {MPI_LXOR, (a != 0) != (b != 0)},
        }};
        return std::find_if(results.begin(), results.end(), [op](auto result) { return result.first == op; })
            ->second;
    }
};

template <class T>
struct Logical : Integer<T> {
    static T sample(std::size_t index, Side side) { return small_sample(index, side) > 0 ? 1 : 0; }
};

// Quarters, so that every result is exact and adding the bits as integers gives a different one.
template <class T>
struct Real {
    using Value = T;

    static T sample(std::size_t index, Side side) { return static_cast<T>(small_sample(index, side)) / 4; }

    static T reduce(MPI_Op op, T a, T b)
    {
        if (op == MPI_MAX || op == MPI_MIN) {
            return op == MPI_MAX ? std::max(a, b) : std::min(a, b);
        }
        return op == MPI_SUM ? a + b : a * b;
    }
};

template <class T>
struct Complex {
    struct Value {
        T re;
        T im;
        bool operator==(const Value &) const = default;
    };

    static Value sample(std::size_t index, Side side)
    {
        return {Real<T>::sample(index, side), Real<T>::sample(index + 2, side)};
    }

    static Value reduce(MPI_Op op, Value a, Value b)
    {
        if (op == MPI_SUM) {
            return {a.re + b.re, a.im + b.im};
        }
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
};

template <class T, class Index = int>
struct Pair {
    struct Value {
        T value;
        Index location;
        bool operator==(const Value &) const = default;
    };

    // Ties occur with the lower location on either side.
    static Value sample(std::size_t index, Side side)
    {
        const std::size_t location = side == Side::origin ? 70001 : 70000 + 2 * (index % 2);
        return {static_cast<T>(small_sample(index, side)), static_cast<Index>(location)};
    }

    static Value reduce(MPI_Op op, Value a, Value b)
    {
        if (a.value == b.value) {
            return {a.value, std::min(a.location, b.location)};
        }
        return (a.value > b.value) == (op == MPI_MAXLOC) ? a : b;
    }
};

template <class Kind>
struct Erased {
    using Value = typename Kind::Value;

    static Value read(const void *element)
    {
        Value value{};
        std::memcpy(&value, element, sizeof value);
        return value;
    }

    static void write(void *element, Value value) { std::memcpy(element, &value, sizeof value); }
    static void sample(void *element, std::size_t index, Side side)
    {
        write(element, Kind::sample(index, side));
    }
    static bool equal(const void *left, const void *right) { return read(left) == read(right); }

    static void reduce(MPI_Op op, const void *operand, void *element)
    {
        if (op != MPI_NO_OP) {
            write(element,
                  op == MPI_REPLACE ? read(operand) : Kind::reduce(op, read(operand), read(element)));
        }
    }
};

template <class Kind>
constexpr Arithmetic as{sizeof(typename Kind::Value), Erased<Kind>::sample, Erased<Kind>::reduce,
                        Erased<Kind>::equal};

// The groups of the standard's table of predefined reductions.
enum class Family : std::uint8_t { c_integer, other_integer, real, logical, complex, byte, pair, text };

std::vector<NamedOp> ops_of(Family family)
{
    std::vector<NamedOp> ops{{"MPI_REPLACE", MPI_REPLACE}, {"MPI_NO_OP", MPI_NO_OP}};
    const bool integer = family == Family::c_integer || family == Family::other_integer;
    if (integer || family == Family::real) {
        ops.insert(ops.end(), {{"MPI_MAX", MPI_MAX}, {"MPI_MIN", MPI_MIN}});
    }
    if (integer || family == Family::real || family == Family::complex) {
        ops.insert(ops.end(), {{"MPI_SUM", MPI_SUM}, {"MPI_PROD", MPI_PROD}});
    }
    if (family == Family::c_integer || family == Family::logical) {
        ops.insert(ops.end(), {{"MPI_LAND", MPI_LAND}, {"MPI_LOR", MPI_LOR}, {"MPI_LXOR", MPI_LXOR}});
    }
    if (integer || family == Family::byte) {
        ops.insert(ops.end(), {{"MPI_BAND", MPI_BAND}, {"MPI_BOR", MPI_BOR}, {"MPI_BXOR", MPI_BXOR}});
    }
    if (family == Family::pair) {
        ops.insert(ops.end(), {{"MPI_MAXLOC", MPI_MAXLOC}, {"MPI_MINLOC", MPI_MINLOC}});
    }
    return ops;
}

struct Member {
    MPI_Datatype type;
    Arithmetic arithmetic;
    const char *name = nullptr; // for a type that MPI gives no name
};

std::vector<Member> c_integers()
{
    return {
        {MPI_SIGNED_CHAR, as<Integer<signed char>>},
        {MPI_UNSIGNED_CHAR, as<Integer<unsigned char>>},
        {MPI_SHORT, as<Integer<short>>},
        {MPI_UNSIGNED_SHORT, as<Integer<unsigned short>>},
        {MPI_INT, as<Integer<int>>},
        {MPI_UNSIGNED, as<Integer<unsigned>>},
        {MPI_LONG, as<Integer<long>>},
        {MPI_UNSIGNED_LONG, as<Integer<unsigned long>>},
        {MPI_LONG_LONG, as<Integer<long long>>},
        {MPI_UNSIGNED_LONG_LONG, as<Integer<unsigned long long>>},
        {MPI_INT8_T, as<Integer<std::int8_t>>},
        {MPI_UINT8_T, as<Integer<std::uint8_t>>},
        {MPI_INT16_T, as<Integer<std::int16_t>>},
        {MPI_UINT16_T, as<Integer<std::uint16_t>>},
        {MPI_INT32_T, as<Integer<std::int32_t>>},
        {MPI_UINT32_T, as<Integer<std::uint32_t>>},
        {MPI_INT64_T, as<Integer<std::int64_t>>},
        {MPI_UINT64_T, as<Integer<std::uint64_t>>},
    };
}

MPI_Datatype f90_integer(int range)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_f90_integer(range, &type);
    return type;
}

MPI_Datatype f90_floating(int (*create)(int, int, MPI_Datatype *), int precision)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    create(precision, MPI_UNDEFINED, &type);
    return type;
}

std::vector<Member> other_integers()
{
    return {
        {MPI_INTEGER, as<Integer<MPI_Fint>>},
        {MPI_INTEGER1, as<Integer<std::int8_t>>},
        {MPI_INTEGER2, as<Integer<std::int16_t>>},
        {MPI_INTEGER4, as<Integer<std::int32_t>>},
        {MPI_INTEGER8, as<Integer<std::int64_t>>},
        {f90_integer(4), as<Integer<std::int16_t>>, "f90 integer(4)"},
        {f90_integer(15), as<Integer<std::int64_t>>, "f90 integer(15)"},
        {MPI_AINT, as<Integer<MPI_Aint>>},
        {MPI_OFFSET, as<Integer<MPI_Offset>>},
        {MPI_COUNT, as<Integer<MPI_Count>>},
    };
}

// Fortran's REAL*16 is IEEE quadruple precision, which on x86 is not C's long double.
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

std::vector<Member> reals()
{
    return {
        {MPI_FLOAT, as<Real<float>>},
        {MPI_DOUBLE, as<Real<double>>},
        {MPI_LONG_DOUBLE, as<Real<long double>>},
        {MPI_REAL, as<Real<float>>},
        {MPI_DOUBLE_PRECISION, as<Real<double>>},
        {MPI_REAL4, as<Real<float>>},
        {MPI_REAL8, as<Real<double>>},
        {MPI_REAL16, as<Real<Quad>>},
        {f90_floating(MPI_Type_create_f90_real, 6), as<Real<float>>, "f90 real(6)"},
        {f90_floating(MPI_Type_create_f90_real, 15), as<Real<double>>, "f90 real(15)"},
    };
}

std::vector<Member> logicals()
{
    return {
        {MPI_C_BOOL, as<Logical<std::uint8_t>>},   {MPI_CXX_BOOL, as<Logical<std::uint8_t>>},
        {MPI_LOGICAL, as<Logical<MPI_Fint>>},      {MPI_LOGICAL1, as<Logical<std::int8_t>>},
        {MPI_LOGICAL2, as<Logical<std::int16_t>>}, {MPI_LOGICAL4, as<Logical<std::int32_t>>},
        {MPI_LOGICAL8, as<Logical<std::int64_t>>},
    };
}

std::vector<Member> complexes()
{
    return {
        {MPI_C_FLOAT_COMPLEX, as<Complex<float>>},
        {MPI_C_DOUBLE_COMPLEX, as<Complex<double>>},
        {MPI_C_LONG_DOUBLE_COMPLEX, as<Complex<long double>>},
        {MPI_CXX_FLOAT_COMPLEX, as<Complex<float>>},
        {MPI_CXX_DOUBLE_COMPLEX, as<Complex<double>>},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, as<Complex<long double>>},
        {MPI_COMPLEX, as<Complex<float>>},
        {MPI_DOUBLE_COMPLEX, as<Complex<double>>},
        {MPI_COMPLEX8, as<Complex<float>>},
        {MPI_COMPLEX16, as<Complex<double>>},
        {MPI_COMPLEX32, as<Complex<Quad>>},
        {f90_floating(MPI_Type_create_f90_complex, 6), as<Complex<float>>, "f90 complex(6)"},
        {f90_floating(MPI_Type_create_f90_complex, 15), as<Complex<double>>, "f90 complex(15)"},
    };
}

std::vector<Member> pairs()
{
    return {
        {MPI_SHORT_INT, as<Pair<short>>},
        {MPI_2INT, as<Pair<int>>},
        {MPI_LONG_INT, as<Pair<long>>},
        {MPI_FLOAT_INT, as<Pair<float>>},
        {MPI_DOUBLE_INT, as<Pair<double>>},
        {MPI_LONG_DOUBLE_INT, as<Pair<long double>>},
        {MPI_2INTEGER, as<Pair<MPI_Fint, MPI_Fint>>},
        {MPI_2REAL, as<Pair<float, float>>},
        {MPI_2DOUBLE_PRECISION, as<Pair<double, double>>},
    };
}

// An Open MPI built without Fortran has empty stand-ins for Fortran's sized types, and its argument
// checks refuse to reduce Fortran's pairs.
bool is_available(MPI_Datatype type)
{
    const bool is_fortran_pair = type == MPI_2INTEGER || type == MPI_2REAL || type == MPI_2DOUBLE_PRECISION;
    int size = 0;
    MPI_Type_size(is_fortran_pair ? MPI_INTEGER4 : type, &size);
    return size > 0;
}

std::string name_of(const Member &member)
{
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Type_get_name(member.type, name.data(), &length);
    return member.name != nullptr ? member.name : name.data();
}

} // namespace

std::vector<ElementType> element_types()
{
    std::vector<ElementType> types;
    const auto add = [&types](Family family, bool swappable, const std::vector<Member> &members) {
        for (const Member &member : members) {
            if (is_available(member.type)) {
                types.push_back({name_of(member), member.type, member.arithmetic, ops_of(family), swappable});
            }
        }
    };
    add(Family::c_integer, true, c_integers());
    add(Family::other_integer, true, other_integers());
    add(Family::logical, true, logicals());
    add(Family::byte, true, {{MPI_BYTE, as<Integer<std::uint8_t>>}});
    add(Family::real, false, reals());
    add(Family::complex, false, complexes());
    add(Family::pair, false, pairs());
    add(Family::text, false,
        {{MPI_CHAR, as<Integer<char>>},
         {MPI_CHARACTER, as<Integer<char>>},
         {MPI_WCHAR, as<Integer<wchar_t>>}});
    return types;
}

} // namespace nbx::test
