// Random choices that depend on the seed alone: the same on every rank and with every C++ library.
#pragma once

#include <cstdint>
#include <random>
#include <utility>

namespace nbx::test {

class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_{seed} {}

    std::uint64_t seed() { return engine_(); }
    int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }
    int between(int lowest, int highest) { return lowest + below(highest - lowest + 1); }
    bool one_in(std::size_t chances) { return below(chances) == 0; }

    template <class Choices>
    auto pick(const Choices &choices)
    {
        return choices[below(choices.size())];
    }

    template <class Items>
    void shuffle(Items &items)
    {
        for (std::size_t left = items.size(); left > 1; --left) {
            std::swap(items[left - 1], items[below(left)]);
        }
    }

private:
    std::mt19937_64 engine_;
};

} // namespace nbx::test
