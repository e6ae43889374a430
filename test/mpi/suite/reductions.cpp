// Every predefined operation on every predefined type that MPI allows for it.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/transfer.hpp"
#include "suite/element_types.hpp"

#include <cstring>
#include <list>

namespace nbx::test {
namespace {

constexpr int elements = 67; // every pair of samples, and a tail after any vector loop
constexpr std::size_t widest_element = 32;
constexpr std::size_t slot_bytes = (elements + 1) * widest_element; // the last element is a guard

enum class Form : std::uint8_t { array, strided, one_by_one };

Bytes samples(const Arithmetic &arithmetic, Side side)
{
    Bytes bytes(slot_bytes);
    for (std::size_t i = 0; i <= elements; ++i) {
        arithmetic.sample(&bytes[i * arithmetic.extent], i, side);
    }
    return bytes;
}

// One operation on one type, in its own slot of the window. Every rank does the same to its right neighbour.
class Trial {
public:
    Trial(const ElementType &type, NamedOp op, std::size_t slot)
        : type_{&type}, op_{op}, offset_{slot * slot_bytes},
          operands_{samples(type.arithmetic, Side::origin)}, before_{samples(type.arithmetic, Side::target)},
          fetched_(slot_bytes)
    {
    }

    void prepare(Bytes &memory) const { std::memcpy(&memory[offset_], before_.data(), slot_bytes); }

    void start(const Window &window, Call call, Form form)
    {
        Datatypes types;
        Layout layout{form == Form::one_by_one ? 1 : elements, type_->type};
        if (form == Form::strided) {
            layout = {1, types.vector(elements / 2 + 1, 1, 2, type_->type)};
        }
        const int target = window.right();
        for (std::size_t i = 0; i < (form == Form::one_by_one ? elements : 1); ++i) {
            const std::size_t at = i * type_->arithmetic.extent;
            // A compare-and-swap succeeds on even elements, and on odd ones only if the samples agree.
            const Bytes &comparands = i % 2 == 0 ? before_ : operands_;
            issue({call, &operands_[at], layout, &fetched_[at], layout, target,
                   window.at(target, offset_ + at), layout, op_.op, &comparands[at]},
                  window.get(), nullptr);
        }
    }

    void check(const Bytes &memory, Call call, Form form) const
    {
        const Arithmetic &arithmetic = type_->arithmetic;
        Bytes expected = before_;
        Ints wrong_in_target;
        Ints wrong_in_result;
        for (int i = 0; i <= elements; ++i) {
            const std::size_t at = i * arithmetic.extent;
            const bool accessed = i < elements && (form != Form::strided || i % 2 == 0);
            if (accessed && (call != Call::compare_and_swap || i % 2 == 0)) {
                arithmetic.reduce(op_.op, &operands_[at], &expected[at]);
            }
            if (!arithmetic.equal(&memory[offset_ + at], &expected[at])) {
                wrong_in_target.push_back(i);
            }
            if (accessed && fetches(call) && !arithmetic.equal(&fetched_[at], &before_[at])) {
                wrong_in_result.push_back(i);
            }
        }
        EXPECT_EQ(wrong_in_target, Ints{}) << op_.name << " on " << type_->name;
        EXPECT_EQ(wrong_in_result, Ints{}) << op_.name << " on " << type_->name;
    }

private:
    const ElementType *type_;
    NamedOp op_;
    std::size_t offset_;
    Bytes operands_;
    Bytes before_;
    Bytes fetched_;
};

bool takes(Call call, const ElementType &type, MPI_Op op)
{
    if (call == Call::compare_and_swap) {
        return type.swappable && op == MPI_REPLACE;
    }
    return fetches(call) || op != MPI_NO_OP;
}

void check_every_pairing(Flavour flavour, Call call, Form form, const Hints &hints = {})
{
    const std::vector<ElementType> types = element_types();
    std::list<Trial> trials;
    for (const ElementType &type : types) {
        for (const NamedOp &op : type.ops) {
            if (takes(call, type, op.op)) {
                trials.emplace_back(type, op, trials.size());
            }
        }
    }
    const Window window{flavour, trials.size() * slot_bytes, {.hints = hints}};
    Bytes memory(window.bytes());
    for (const Trial &trial : trials) {
        trial.prepare(memory);
    }
    window.store(memory);
    {
        const Epoch epoch{window, Sync::lock_all};
        for (Trial &trial : trials) {
            trial.start(window, call, form);
        }
    }
    memory = window.load<unsigned char>();
    for (const Trial &trial : trials) {
        trial.check(memory, call, form);
    }
}

// Memory that peers can map, and memory that they cannot.
FLAVOUR_SUITE_FOR(Reductions, Flavour::allocate, Flavour::create);

TEST_P(Reductions, Accumulate)
{
    check_every_pairing(flavour(), Call::accumulate, Form::array);
}

TEST_P(Reductions, GetAccumulate)
{
    check_every_pairing(flavour(), Call::get_accumulate, Form::array);
}

TEST_P(Reductions, GetAccumulateInsideADerivedType)
{
    check_every_pairing(flavour(), Call::get_accumulate, Form::strided);
}

TEST_P(Reductions, FetchAndOp)
{
    check_every_pairing(flavour(), Call::fetch_and_op, Form::one_by_one);
}

TEST_P(Reductions, CompareAndSwap)
{
    check_every_pairing(flavour(), Call::compare_and_swap, Form::one_by_one);
}

TEST_P(Reductions, SingleIntrinsicFetchAndOp)
{
    check_every_pairing(flavour(), Call::fetch_and_op, Form::one_by_one, {{"acc_single_intrinsic", "true"}});
}

TEST_P(Reductions, SingleIntrinsicCompareAndSwap)
{
    check_every_pairing(flavour(), Call::compare_and_swap, Form::one_by_one,
                        {{"acc_single_intrinsic", "true"}});
}

} // namespace
} // namespace nbx::test
