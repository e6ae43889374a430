#include "harness/sequences.hpp"

namespace nbx::test {
namespace {

using Kind = Sequence::Kind;

constexpr int window_words = 4096;

} // namespace

Sequences::Sequences(Flavour flavour)
    : window_{flavour, window_words * sizeof(long)}, ones_(window_words, 1), fetched_(window_words)
{
    add_transfers();
    add_accumulates();
    add_epochs();
}

void Sequences::make_contact() const
{
    for (const Sequence &sequence : all_) {
        sequence.before();
        sequence.run();
        sequence.after();
    }
}

void Sequences::put(int words, Layout layout)
{
    MPI_Put(ones_.data(), words, MPI_LONG, target, window_.at(target), layout.count, layout.type,
            window_.get());
}

void Sequences::get(int words, Layout layout)
{
    MPI_Get(fetched_.data(), words, MPI_LONG, target, window_.at(target), layout.count, layout.type,
            window_.get());
}

void Sequences::add_flushed(const std::string &name, Kind kind, const std::function<void()> &operation)
{
    MPI_Win win = window_.get();
    const auto take_lock = [this, win] {
        MPI_Win_lock_all(0, win);
        get(); // a lock may be taken as late as this
        MPI_Win_flush(target, win);
    };
    const auto run = [operation, win] {
        operation();
        MPI_Win_flush(target, win);
    };
    all_.push_back({name + ", flush", kind, take_lock, run, [win] { MPI_Win_unlock_all(win); }});
}

void Sequences::add_transfers()
{
    const auto add = [this](const std::string &what, Kind kind, int words, Layout layout) {
        add_flushed("put of " + what, kind, [this, words, layout] { put(words, layout); });
        add_flushed("get of " + what, kind, [this, words, layout] { get(words, layout); });
    };
    add("a word", Kind::transfer, 1, {1, MPI_LONG});
    add("32 KiB", Kind::transfer, window_words, {window_words, MPI_LONG});
    add("4 rows of 2 KiB", Kind::transfer, 1024, {1, types_.vector(4, 256, 1024, MPI_LONG)});
    add("16 separate words", Kind::transfer, 16, {1, types_.vector(16, 1, 2, MPI_LONG)});
    add("512 separate words", Kind::many_blocks, 512, {1, types_.vector(512, 1, 2, MPI_LONG)});
}

void Sequences::add_accumulates()
{
    MPI_Win win = window_.get();
    const MPI_Aint at = window_.at(target);
    const MPI_Aint last_word = window_.at(target, (window_words - 1) * sizeof(long));
    const long *ones = ones_.data();
    long *fetched = fetched_.data();
    add_flushed("fetch-and-op", Kind::update,
                [=] { MPI_Fetch_and_op(ones, fetched, MPI_LONG, target, at, MPI_SUM, win); });
    // No sequence adds to the last word, and a put leaves 1 there, so this comparison holds and it writes.
    add_flushed("compare-and-swap", Kind::update,
                [=] { MPI_Compare_and_swap(ones, ones, fetched, MPI_LONG, target, last_word, win); });
    for (const int words : {1, 512}) {
        const std::string what = words == 1 ? " of a word" : " of 4 KiB";
        add_flushed("accumulate" + what, Kind::update, [=] {
            MPI_Accumulate(ones, words, MPI_LONG, target, at, words, MPI_LONG, MPI_SUM, win);
        });
        add_flushed("atomic get" + what, Kind::atomic_read, [=] {
            MPI_Get_accumulate(nullptr, 0, MPI_LONG, fetched, words, MPI_LONG, target, at, words, MPI_LONG,
                               MPI_NO_OP, win);
        });
    }
}

void Sequences::add_epochs()
{
    MPI_Win win = window_.get();
    const auto nothing = [] {};
    const auto exclusive_put = [this, win] {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        put();
        MPI_Win_unlock(target, win);
    };
    const auto shared_get = [this, win] {
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win);
        get();
        MPI_Win_unlock(target, win);
    };
    const auto lock_all = [win] { MPI_Win_lock_all(0, win); };
    const auto first_use = [this, win] {
        put();
        MPI_Win_unlock_all(win);
    };
    const auto whole_epoch = [=] {
        lock_all();
        first_use();
    };
    all_.push_back({"exclusive lock, put, unlock", Kind::epoch, nothing, exclusive_put, nothing});
    all_.push_back({"shared lock, get, unlock", Kind::epoch, nothing, shared_get, nothing});
    all_.push_back({"first put under lock_all, unlock_all", Kind::epoch, lock_all, first_use, nothing});
    all_.push_back({"lock_all, put, unlock_all", Kind::lock_all_epoch, nothing, whole_epoch, nothing});
}

} // namespace nbx::test
