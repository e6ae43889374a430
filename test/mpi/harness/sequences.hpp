// The passive-target sequences that a network card should serve alone. Rank 0 runs them.
#pragma once

#include "harness/datatypes.hpp"
#include "harness/window.hpp"

#include <functional>

namespace nbx::test {

struct Sequence {
    enum class Kind : std::uint8_t { transfer, many_blocks, update, atomic_read, epoch, lock_all_epoch };

    std::string name;
    Kind kind;
    // The first and the last open and close an epoch, where that is not part of the sequence.
    std::function<void()> before;
    std::function<void()> run;
    std::function<void()> after;
};

class Sequences : Pinned {
public:
    static constexpr int target = 1;

    // Collective: makes the window.
    explicit Sequences(Flavour flavour);

    const Window &window() const { return window_; }
    const std::vector<Sequence> &all() const { return all_; }
    // Runs each sequence once, since first contact may need the target.
    void make_contact() const;

private:
    void add_flushed(const std::string &name, Sequence::Kind kind, const std::function<void()> &operation);
    void add_transfers();
    void add_accumulates();
    void add_epochs();
    void put(int words = 1, Layout layout = {1, MPI_LONG});
    void get(int words = 1, Layout layout = {1, MPI_LONG});

    Window window_;
    Datatypes types_;
    std::vector<long> ones_;
    std::vector<long> fetched_;
    std::vector<Sequence> all_;
};

} // namespace nbx::test
