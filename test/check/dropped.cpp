// Random programs with at most one synchronisation dropped in each round.
//
// In a round, one origin accesses a few parts of a target with random datatypes. After a synchronisation, an
// origin accesses the same parts again. A model that marks single bytes says which accesses then race, and
// rank 0 prints the headline of each report that the checker must give. NBX_TEST_SEED and NBX_TEST_ROUNDS
// choose the program.
#include "harness/report.hpp"
#include "harness/window.hpp"
#include "random/layouts.hpp"

#include <algorithm>
#include <iostream>
#include <sstream>

namespace nbx::test {
namespace {

constexpr std::size_t parts = 3;
constexpr std::size_t part_bytes = 4 * kib;
constexpr std::size_t sites = 64;

enum class Kind : std::uint8_t { put, get, sum, maximum, atomic_read };
enum class Sync : std::uint8_t { fence, pscw, lock, message, barrier, flag };
enum class Dropped : std::uint8_t { nothing, completion, order };

struct Access {
    Kind kind;
    int words;
    Layout layout;
    MPI_Aint offset; // of the layout's origin
    std::size_t site;
    std::vector<std::uint32_t> buffer = std::vector<std::uint32_t>(words, 7);
};

struct Phase {
    int origin;
    std::vector<Access> accesses{};
};

// The checker reports each pair of places once, so each pair of accesses needs a pair of its own.
template <std::size_t>
void issue_from_site(Access &access, int target, MPI_Aint at, MPI_Win win)
{
    void *buffer = access.buffer.data();
    const auto [count, type] = access.layout;
    if (access.kind == Kind::put) {
        MPI_Put(buffer, access.words, MPI_UINT32_T, target, at, count, type, win);
    } else if (access.kind == Kind::get) {
        MPI_Get(buffer, access.words, MPI_UINT32_T, target, at, count, type, win);
    } else if (access.kind == Kind::atomic_read) {
        MPI_Get_accumulate(nullptr, 0, MPI_UINT32_T, buffer, access.words, MPI_UINT32_T, target, at, count,
                           type, MPI_NO_OP, win);
    } else {
        MPI_Accumulate(buffer, access.words, MPI_UINT32_T, target, at, count, type,
                       access.kind == Kind::sum ? MPI_SUM : MPI_MAX, win);
    }
}

template <std::size_t... site>
constexpr auto issuers_for(std::index_sequence<site...>)
{
    return std::array{issue_from_site<site>...};
}

constexpr auto issuers = issuers_for(std::make_index_sequence<2 * sites>{});

class Round {
public:
    Round(Dice &dice, const Window &window, const Window &flags, std::size_t number)
        : window_{window}, flags_{flags}, number_{number}, target_{dice.below(window.ranks())},
          sync_{static_cast<Sync>(dice.below(6))}, dropped_{static_cast<Dropped>(dice.below(3))},
          first_{dice.below(window.ranks())}, second_{dice.below(window.ranks())}
    {
        for (std::size_t part = 0; part < parts; ++part) {
            const std::size_t pair = number * parts + part;
            first_.accesses.push_back(random_access(dice, part, pair % sites));
            second_.accesses.push_back(random_access(dice, part, sites + pair / sites));
        }
    }

    void play()
    {
        MPI_Win_set_name(window_.get(), name().c_str());
        switch (sync_) {
        case Sync::fence: with_fences(); break;
        case Sync::pscw: with_posts(); break;
        case Sync::lock: with_locks(); break;
        default: with_flush();
        }
        window_.barrier();
    }

    void print_expected() const
    {
        for (std::size_t part = 0; part < parts && !is_ordered(); ++part) {
            if (conflict(first_.accesses[part].kind, second_.accesses[part].kind)) {
                print_overlap(marks_of(first_.accesses[part]), marks_of(second_.accesses[part]));
            }
        }
    }

private:
    std::string name() const { return "round " + std::to_string(number_); }
    bool is(const Phase &phase) const { return window_.rank() == phase.origin; }
    bool has_one_origin() const { return first_.origin == second_.origin; }

    Access random_access(Dice &dice, std::size_t part, std::size_t site)
    {
        for (;;) {
            const int words = dice.between(1, 60);
            const Layout layout = random_layout(dice, words, types_);
            const Footprint footprint = footprint_of(layout);
            const MPI_Aint offset =
                static_cast<MPI_Aint>(part * part_bytes + 4 * dice.below(8) + 256) - footprint.lowest;
            if (footprint.bytes < part_bytes / 2 && offset >= 0) {
                return {static_cast<Kind>(dice.below(5)), words, layout, offset, site};
            }
        }
    }

    // The model

    bool is_ordered() const
    {
        if (dropped_ == Dropped::nothing || sync_ == Sync::fence || sync_ == Sync::pscw) {
            return dropped_ == Dropped::nothing;
        }
        return has_one_origin() && (sync_ == Sync::lock || dropped_ == Dropped::order);
    }

    bool conflict(Kind one, Kind other) const
    {
        const auto reads = [](Kind kind) { return kind == Kind::get || kind == Kind::atomic_read; };
        if (one >= Kind::sum && other >= Kind::sum) {
            return !has_one_origin() && one != other && !reads(one) && !reads(other);
        }
        return !reads(one) || !reads(other);
    }

    static Bytes marks_of(const Access &access)
    {
        Bytes marks(parts * part_bytes);
        unpack(Bytes(4 * access.words, 1), marks.data() + access.offset, access.layout);
        return marks;
    }

    void print_overlap(Bytes one, const Bytes &other) const
    {
        std::ranges::transform(one, other, one.begin(), std::bit_and{});
        const auto first = std::ranges::find(one, 1);
        const auto end = std::find(first, one.end(), 0);
        const auto more = std::count(end, one.end(), 1);
        const auto name_byte = [&](auto byte) {
            std::ostringstream out;
            out << (window_.at(target_) != 0 ? std::hex : std::dec) << std::showbase
                << window_.at(target_, byte - one.begin());
            return out.str();
        };
        if (first != end) {
            std::cout << "expect conflict at rank " << target_ << ", on bytes " << name_byte(first) << "-"
                      << name_byte(end - 1) << (more != 0 ? " and " + std::to_string(more) + " more" : "")
                      << " of window \"" << name() << "\"\n";
        }
    }

    // The program

    void issue(Phase &phase) const
    {
        for (Access &access : phase.accesses) {
            if (is(phase)) {
                issuers.at(access.site)(access, target_, window_.at(target_, access.offset), window_.get());
            }
        }
    }

    void with_fences()
    {
        MPI_Win_fence(0, window_.get());
        issue(first_);
        if (dropped_ == Dropped::nothing) {
            MPI_Win_fence(0, window_.get());
        }
        issue(second_);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window_.get());
    }

    void expose_to(const std::vector<Phase *> &phases)
    {
        const Ints origins = phases.size() == 1 || has_one_origin() ? Ints{phases[0]->origin}
                                                                    : Ints{first_.origin, second_.origin};
        if (window_.rank() == target_) {
            MPI_Win_post(Group{window_.comm(), origins}.get(), 0, window_.get());
        }
        if (std::ranges::count(origins, window_.rank()) != 0) {
            MPI_Win_start(Group{window_.comm(), {target_}}.get(), 0, window_.get());
            for (Phase *phase : phases) {
                issue(*phase);
            }
            MPI_Win_complete(window_.get());
        }
        if (window_.rank() == target_) {
            MPI_Win_wait(window_.get());
        }
    }

    void with_posts()
    {
        if (dropped_ == Dropped::nothing) {
            expose_to({&first_});
            expose_to({&second_});
        } else {
            expose_to({&first_, &second_});
        }
    }

    void with_locks()
    {
        for (Phase *phase : {&first_, &second_}) {
            if (is(*phase)) {
                const bool is_exclusive = dropped_ == Dropped::nothing && phase == &first_;
                MPI_Win_lock(is_exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target_, 0, window_.get());
                issue(*phase);
                MPI_Win_unlock(target_, window_.get());
            }
        }
    }

    void with_flush()
    {
        MPI_Win_lock_all(0, window_.get());
        issue(first_);
        if (dropped_ != Dropped::completion) {
            MPI_Win_flush(target_, window_.get());
        }
        if (dropped_ != Dropped::order) {
            hand_over();
        }
        issue(second_);
        MPI_Win_unlock_all(window_.get());
    }

    void hand_over() const
    {
        const std::uint64_t raised = number_ + 1;
        const int to = second_.origin;
        if (sync_ == Sync::barrier) {
            window_.barrier();
        } else if (sync_ == Sync::message) {
            MPI_Sendrecv(nullptr, 0, MPI_INT, is(first_) ? to : MPI_PROC_NULL, 0, nullptr, 0, MPI_INT,
                         is(second_) ? first_.origin : MPI_PROC_NULL, 0, window_.comm(), MPI_STATUS_IGNORE);
        } else if (is(first_)) {
            MPI_Accumulate(&raised, 1, MPI_UINT64_T, to, 0, 1, MPI_UINT64_T, MPI_REPLACE, flags_.get());
            MPI_Win_flush(to, flags_.get());
        }
        for (std::uint64_t flag = 0; sync_ == Sync::flag && is(second_) && flag != raised;) {
            MPI_Fetch_and_op(nullptr, &flag, MPI_UINT64_T, to, 0, MPI_NO_OP, flags_.get());
            MPI_Win_flush(to, flags_.get());
        }
    }

    const Window &window_;
    const Window &flags_;
    std::size_t number_;
    int target_;
    Sync sync_;
    Dropped dropped_;
    Datatypes types_;
    Phase first_;
    Phase second_;
};

void play_rounds()
{
    Dice dice{number_from_environment("NBX_TEST_SEED", 1)};
    const std::size_t rounds =
        std::min<std::size_t>(number_from_environment("NBX_TEST_ROUNDS", 200), sites * sites / parts);
    const std::array windows{Window{Flavour::allocate, parts * part_bytes},
                             Window{Flavour::create, parts * part_bytes},
                             Window{Flavour::dynamic, parts * part_bytes}};
    const Window flags{Flavour::allocate, sizeof(std::uint64_t)};
    MPI_Win_lock_all(0, flags.get());
    for (std::size_t number = 0; number < rounds; ++number) {
        const Window &window = windows.at(dice.below(windows.size()));
        Round round{dice, window, flags, number};
        round.play();
        if (window.rank() == 0) {
            round.print_expected();
        }
    }
    MPI_Win_unlock_all(flags.get());
}

} // namespace
} // namespace nbx::test

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    nbx::test::play_rounds();
    MPI_Finalize();
}
