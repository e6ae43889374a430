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

// Every `step`th element is accessed, all in one call or in a call each.
struct Form {
    int step;
    bool one_call;
};

constexpr Form as_array{1, true};
constexpr Form as_vector{2, true};
constexpr Form one_by_one{1, false};
constexpr Form a_few_one_by_one{11, false}; // where each costs several round trips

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
        Layout layout{form.one_call ? elements : 1, type_->type};
        if (form.one_call && form.step > 1) {
            layout = {1, types.vector((elements - 1) / form.step + 1, 1, form.step, type_->type)};
        }
        const int target = window.right();
        for (std::size_t i = 0; i < (form.one_call ? 1 : elements); i += form.step) {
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
            const bool accessed = i < elements && i % form.step == 0;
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

void check_every_pairing(Flavour flavour, Call call, Form form, const WindowOptions &options = {})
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
    const Window window{flavour, trials.size() * slot_bytes, options};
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
    check_every_pairing(flavour(), Call::accumulate, as_array);
}

TEST_P(Reductions, GetAccumulate)
{
    check_every_pairing(flavour(), Call::get_accumulate, as_array);
}

TEST_P(Reductions, GetAccumulateInsideADerivedType)
{
    check_every_pairing(flavour(), Call::get_accumulate, as_vector);
}

TEST_P(Reductions, FetchAndOp)
{
    check_every_pairing(flavour(), Call::fetch_and_op, one_by_one);
}

TEST_P(Reductions, CompareAndSwap)
{
    check_every_pairing(flavour(), Call::compare_and_swap, one_by_one);
}

WindowOptions single_intrinsic(MPI_Comm comm)
{
    return {.comm = comm, .hints = {{"acc_single_intrinsic", "true"}}};
}

TEST_P(Reductions, SingleIntrinsic)
{
    for (const Call call : {Call::accumulate, Call::fetch_and_op, Call::compare_and_swap}) {
        SCOPED_TRACE(name_of(call));
        check_every_pairing(flavour(), call, a_few_one_by_one, single_intrinsic(MPI_COMM_WORLD));
    }
}

// UCX serves these through its loopback transport, whose atomics are separate code.
TEST_P(Reductions, SingleIntrinsicOnOwnMemory)
{
    for (const Call call : {Call::accumulate, Call::fetch_and_op, Call::compare_and_swap}) {
        SCOPED_TRACE(name_of(call));
        check_every_pairing(flavour(), call, one_by_one, single_intrinsic(MPI_COMM_SELF));
    }
}

} // namespace
} // namespace nbx::test
