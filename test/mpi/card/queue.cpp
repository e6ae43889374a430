#include "card/queue.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <thread>
#include <utility>

namespace nbx::test::card {
namespace {

static_assert(std::endian::native == std::endian::little, "a 4-byte operand is the start of an 8-byte one");

using Kind = Operation::Kind;

// A longer put reads the caller's buffer only when it lands.
constexpr std::size_t max_copied_put = 1024;
constexpr std::chrono::microseconds max_delay{500};

std::uint64_t number_from(const char *variable)
{
    const char *text = std::getenv(variable);
    return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

// Removes the chosen operations, and returns them in their order.
template <class Operations, class Predicate>
Operations take(Operations &all, const Predicate &is_chosen)
{
    Operations chosen;
    for (auto &operation : all) {
        if (is_chosen(*operation)) {
            chosen.push_back(std::move(operation));
        }
    }
    std::erase(all, nullptr);
    return chosen;
}

template <class Operations>
bool covers_any(const Operation &flush, const Operations &operations)
{
    return std::ranges::any_of(operations, [&](const auto &other) { return flush.covers(*other); });
}

} // namespace

Queue::Queue() : random_{number_from("NBX_TEST_SEED") << 16 | number_from("PMIX_RANK")}
{
    // The thread inherits this mask, and so takes none of the program's signals.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread{[this] { run_in_background(); }}.detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Queue::add_endpoint(ucp_ep_h endpoint, ucp_worker_h worker)
{
    const std::lock_guard guard{mutex_};
    endpoints_[endpoint] = {worker};
}

void Queue::remove_worker(ucp_worker_h worker)
{
    const std::lock_guard guard{mutex_};
    for (Operations *operations : {&waiting_, &flushes_, &finished_}) {
        std::erase_if(*operations, [&](const auto &operation) { return operation->worker == worker; });
    }
    std::erase_if(endpoints_, [&](const auto &entry) { return entry.second.worker == worker; });
}

void *Queue::submit(Operation operation, std::optional<Callback> callback)
{
    const std::lock_guard guard{mutex_};
    operation.number = ++submitted_;
    if (operation.endpoint != nullptr) {
        operation.worker = endpoints_.at(operation.endpoint).worker;
    }
    const bool is_flush = operation.kind == Kind::flush;
    if (!is_flush) {
        prepare_transfer(operation);
    } else if (!prepare_flush(operation)) {
        return nullptr;
    }
    void *handle = nullptr;
    if (callback && (is_flush || operation.source != nullptr || operation.result != nullptr)) {
        handle = add_request(operation, std::move(*callback));
    }
    (is_flush ? flushes_ : waiting_).push_back(std::make_unique<Operation>(std::move(operation)));
    has_work_.notify_one();
    return handle;
}

void *Queue::report_sent(ucp_ep_h endpoint, Callback callback)
{
    const std::lock_guard guard{mutex_};
    finished_.push_back(std::make_unique<Operation>());
    finished_.back()->worker = endpoints_.at(endpoint).worker;
    return add_request(*finished_.back(), std::move(callback));
}

void *Queue::add_request(Operation &operation, Callback callback)
{
    operation.request = std::make_shared<Request>();
    operation.request->callback = std::move(callback);
    void *handle = operation.request->callers_space.data();
    requests_[handle] = operation.request;
    return handle;
}

void Queue::prepare_transfer(Operation &operation)
{
    check(operation.access);
    operation.depth = endpoints_.at(operation.endpoint).depth = seen_depth_ + 1;
    const bool is_copied = operation.kind == Kind::put && operation.access.size <= max_copied_put;
    if (is_copied) {
        const auto *bytes = static_cast<const std::byte *>(std::exchange(operation.source, nullptr));
        operation.copy_of_source.assign(bytes, bytes + operation.access.size);
    }
    // Most other operations are quick, since the caller or the next holder of a lock waits for them.
    const bool is_late = is_copied || one_in(operation.result == nullptr ? 32 : 512);
    operation.due = Clock::now() + std::chrono::microseconds(is_late ? random_() % max_delay.count() : 0);
}

std::uint64_t Queue::depth_of(const Operation &flush) const
{
    std::uint64_t depth = 0;
    for (const auto &[handle, endpoint] : endpoints_) {
        if (flush.covers({.endpoint = handle, .worker = endpoint.worker})) {
            depth = std::max(depth, endpoint.depth);
        }
    }
    return depth;
}

// Returns whether there is anything to wait for.
bool Queue::prepare_flush(Operation &flush)
{
    flush.depth = depth_of(flush);
    for (const auto &operation : waiting_) {
        if (flush.covers(*operation)) {
            operation->due = {};
        }
    }
    if (covers_any(flush, waiting_) || covers_any(flush, finished_)) {
        return true;
    }
    seen_depth_ = std::max(seen_depth_, flush.depth);
    return false;
}

void Queue::drain(Operation flush, bool counts_as_wait)
{
    const std::lock_guard guard{mutex_};
    flush.number = ++submitted_;
    carry_out([&](const Operation &operation) { return flush.covers(operation); });
    if (counts_as_wait) {
        seen_depth_ = std::max(seen_depth_, depth_of(flush));
    }
}

std::uint64_t Queue::new_value(const Operation &operation, std::uint64_t old)
{
    // Even on one core, another process then runs between the read and the write.
    if (one_in(512)) {
        std::this_thread::yield();
    }
    switch (operation.opcode) {
    case UCP_ATOMIC_OP_ADD: return old + operation.operand;
    case UCP_ATOMIC_OP_AND: return old & operation.operand;
    case UCP_ATOMIC_OP_OR: return old | operation.operand;
    case UCP_ATOMIC_OP_XOR: return old ^ operation.operand;
    case UCP_ATOMIC_OP_SWAP: return operation.operand;
    case UCP_ATOMIC_OP_CSWAP: return old == operation.operand ? operation.replacement : old;
    default: die("an atomic has an unknown opcode");
    }
}

void Queue::execute(const Operation &operation)
{
    const Access &access = operation.access;
    if (operation.kind == Kind::put) {
        write(access, operation.source != nullptr ? operation.source : operation.copy_of_source.data());
    } else if (operation.kind == Kind::get) {
        read(access, operation.result);
    } else {
        const std::uint64_t old = update(access, [&](auto value) { return new_value(operation, value); });
        if (operation.result != nullptr) {
            std::memcpy(operation.result, &old, access.size);
        }
    }
}

void Queue::carry_out(const std::function<bool(const Operation &)> &is_chosen)
{
    Operations chosen = take(waiting_, is_chosen);
    std::shuffle(chosen.begin(), chosen.end(), random_);
    for (auto &operation : chosen) {
        execute(*operation);
        if (operation->request) {
            finished_.push_back(std::move(operation));
        }
    }
    std::ranges::move(take(flushes_, [&](const Operation &flush) { return !covers_any(flush, waiting_); }),
                      std::back_inserter(finished_));
}

// Leaving some for the next time lets other processes act between operations that were issued together.
void Queue::carry_out_some()
{
    const auto now = Clock::now();
    const auto is_due = [&](const auto &operation) { return operation->due <= now; };
    const bool has_choice = std::ranges::count_if(waiting_, is_due) > 1;
    carry_out([&](const Operation &operation) { return operation.due <= now && !(has_choice && one_in(8)); });
}

void Queue::run_in_background()
{
    for (;;) {
        std::this_thread::sleep_for(max_delay);
        std::unique_lock guard{mutex_};
        const auto now = Clock::now();
        carry_out([&](const Operation &operation) { return operation.due <= now; });
        has_work_.wait(guard, [this] { return !waiting_.empty(); });
    }
}

unsigned Queue::progress(ucp_worker_h worker)
{
    std::unique_lock guard{mutex_};
    if (waiting_.empty() && flushes_.empty() && finished_.empty()) {
        return 0;
    }
    carry_out_some();
    const Operations done = take(finished_, [&](const Operation &one) { return one.worker == worker; });
    for (const auto &operation : done) {
        seen_depth_ = std::max(seen_depth_, operation->depth);
        Request &request = *operation->request;
        request.is_complete = true;
        if (const Callback callback = std::exchange(request.callback, {})) {
            guard.unlock();
            callback(request.callers_space.data());
            guard.lock();
        }
    }
    return done.size();
}

std::optional<ucs_status_t> Queue::status_of(void *request)
{
    const std::lock_guard guard{mutex_};
    const auto found = requests_.find(request);
    if (found == requests_.end()) {
        return std::nullopt;
    }
    return found->second->is_complete ? UCS_OK : UCS_INPROGRESS;
}

bool Queue::release(void *request, bool cancels_callback)
{
    const std::lock_guard guard{mutex_};
    const auto entry = requests_.extract(request);
    if (entry && cancels_callback) {
        entry.mapped()->callback = {};
    }
    return !entry.empty();
}

void Queue::note_message_sent()
{
    const std::lock_guard guard{mutex_};
    message_depth_ = seen_depth_ + 1;
}

// Any message counts as the answer to the latest one sent, so the count can be too high but never too low.
void Queue::note_message_received()
{
    const std::lock_guard guard{mutex_};
    seen_depth_ = std::max(seen_depth_, message_depth_);
}

void Queue::start_count()
{
    const std::lock_guard guard{mutex_};
    carry_out([](const Operation &) { return true; });
    depth_at_start_ = ++seen_depth_; // nothing that was issued before is deeper
}

std::uint64_t Queue::round_trips()
{
    const std::lock_guard guard{mutex_};
    return seen_depth_ - depth_at_start_;
}

} // namespace nbx::test::card
