#include "harness/model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace nbx::test {
namespace {

// The buffer address to give MPI so that a layout's lowest byte is at `lowest`.
unsigned char *buffer_starting_at(unsigned char *lowest, Layout layout)
{
    return lowest - footprint_of(layout).lowest;
}

Word combine(MPI_Op op, Word operand, Word old)
{
    if (op == MPI_BXOR) {
        return operand ^ old;
    }
    if (op == MPI_SUM) {
        return operand + old;
    }
    if (op == MPI_MAX || op == MPI_MIN) {
        return op == MPI_MAX ? std::max(operand, old) : std::min(operand, old);
    }
    EXPECT_TRUE(op == MPI_BOR) << "the model lacks this operation";
    return operand | old;
}

Bytes reduce(MPI_Op op, Bytes operands, Bytes old)
{
    const std::size_t size = old.size();
    const std::size_t words = (size + sizeof(Word) - 1) / sizeof(Word);
    operands.resize(words * sizeof(Word));
    old.resize(words * sizeof(Word));
    const unsigned char *from = operands.data();
    unsigned char *to = old.data();
    for (std::size_t i = 0; i < words; ++i, from += sizeof(Word), to += sizeof(Word)) {
        Word operand = 0;
        Word value = 0;
        std::memcpy(&operand, from, sizeof(Word));
        std::memcpy(&value, to, sizeof(Word));
        value = combine(op, operand, value);
        std::memcpy(to, &value, sizeof(Word));
    }
    old.resize(size);
    return old;
}

bool writes(const Step &step)
{
    if (step.call == Call::compare_and_swap) {
        return step.comparison_holds;
    }
    return is_put(step.call) || (!is_get(step.call) && step.op != MPI_NO_OP);
}

Bytes updated(const Step &step, Bytes &source, const Bytes &old)
{
    Bytes operands = pack(buffer_starting_at(source.data(), step.source_layout), step.source_layout);
    if (is_put(step.call) || step.call == Call::compare_and_swap || step.op == MPI_REPLACE) {
        return operands;
    }
    return reduce(step.op, std::move(operands), old);
}

Bytes comparand(const Step &step, Bytes old)
{
    if (!step.comparison_holds) {
        old.back() ^= 1U;
    }
    return old;
}

std::string describe(const Step &step, int target, std::size_t bytes)
{
    return std::string{name_of(step.call)} + " of " + std::to_string(bytes) + " bytes at offset " +
           std::to_string(step.offset) + " of rank " + std::to_string(target) + " " + step.label;
}

} // namespace

Model::Model(const Window &window, std::uint64_t seed) : window_{&window}, next_seed_{seed}
{
    for (int rank = 0; rank < window.ranks(); ++rank) {
        memories_.push_back(pattern(next_seed_++, window.bytes()));
    }
    window.store(memories_[window.rank()]);
}

void Model::perform(int origin, int target, const Step &step)
{
    unsigned char *const there =
        buffer_starting_at(memories_[target].data() + step.offset, step.target_layout);
    const Bytes old = pack(there, step.target_layout);
    Bytes source = pattern(next_seed_++, footprint_of(step.source_layout).bytes);
    if (writes(step)) {
        unpack(updated(step, source, old), there, step.target_layout);
    }
    if (origin != window_->rank()) {
        return;
    }
    Operation &operation = pending_.emplace_back();
    operation.description = describe(step, target, old.size());
    operation.source = std::move(source);
    if (step.call == Call::compare_and_swap) {
        operation.compare = comparand(step, old);
    }
    if (fetches(step.call)) {
        operation.result = pattern(~next_seed_, footprint_of(step.result_layout).bytes);
        operation.expected_result = operation.result;
        unpack(old, buffer_starting_at(operation.expected_result.data(), step.result_layout),
               step.result_layout);
    }
    start(operation, target, step);
}

void Model::perform_rightwards(const Step &step)
{
    for (int origin = 0; origin < window_->ranks(); ++origin) {
        if (origin == window_->rank() || origin == window_->left()) {
            perform(origin, (origin + 1) % window_->ranks(), step);
        } else {
            ++next_seed_;
        }
    }
}

void Model::start(Operation &operation, int target, const Step &step) const
{
    const Transfer transfer{
        .call = step.call,
        .source = buffer_starting_at(operation.source.data(), step.source_layout),
        .source_layout = step.source_layout,
        .result =
            fetches(step.call) ? buffer_starting_at(operation.result.data(), step.result_layout) : nullptr,
        .result_layout = step.result_layout,
        .target = target,
        .displacement = window_->at(target, step.offset) - footprint_of(step.target_layout).lowest,
        .target_layout = step.target_layout,
        .op = step.op,
        .compare = operation.compare.data(),
    };
    issue(transfer, window_->get(), &operation.request);
}

void Model::retire(Operation &operation)
{
    EXPECT_EQ(difference(operation.result, operation.expected_result), "") << operation.description;
    std::fill(operation.source.begin(), operation.source.end(), static_cast<unsigned char>(0xdd));
}

void Model::wait_for_requests()
{
    for (auto operation = pending_.begin(); operation != pending_.end();) {
        if (operation->request == MPI_REQUEST_NULL) {
            ++operation;
            continue;
        }
        MPI_Wait(&operation->request, MPI_STATUS_IGNORE);
        retire(*operation);
        operation = pending_.erase(operation);
    }
}

void Model::retire_all()
{
    for (Operation &operation : pending_) {
        retire(operation);
        MPI_Wait(&operation.request, MPI_STATUS_IGNORE);
    }
    pending_.clear();
}

void Model::check_inside_epoch() const
{
    window_->barrier();
    MPI_Win_sync(window_->get());
    const auto memory = window_->local<unsigned char>();
    EXPECT_EQ(difference(Bytes(memory.begin(), memory.end()), memories_[window_->rank()]), "")
        << "in the window's memory";
    window_->barrier();
}

void Model::check_after_epoch()
{
    retire_all();
    EXPECT_EQ(difference(window_->load<unsigned char>(), memories_[window_->rank()]), "")
        << "in the window's memory";
}

} // namespace nbx::test
