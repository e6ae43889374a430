// The stand-in card's access to registered memory, which needs no thread of the memory's owner.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace nbx::test::card {

// A remote key, packed or unpacked.
struct Key {
    // UCX also makes keys of its own, which start with a small bit map.
    static constexpr std::uint64_t signature = 0xca4d'ca4d'ca4d'ca4d;

    std::uint64_t first_word = signature;
    pid_t owner = 0;
    int descriptor = -1; // the owner's, of the state that it shares with its peers
    std::uint64_t number = 0;
    std::uint64_t start = 0;
    std::uint64_t size = 0;
};

struct Access {
    Key key;
    std::uint64_t address = 0;
    std::size_t size = 0;
};

[[noreturn]] void die(const char *fault);

Key register_memory(const void *start, std::size_t size);
void deregister(const Key &key);
void connect_to_owner(const Key &key);

// These end the process unless the access lies in memory that is registered now.
void check(const Access &access);
void read(const Access &access, void *to);
void write(const Access &access, const void *from);
// Returns the old value. It is atomic against other updates, and against nothing else.
std::uint64_t update(const Access &access, const std::function<std::uint64_t(std::uint64_t)> &change);

void count_handler_run();
std::uint64_t handler_runs(pid_t process);

} // namespace nbx::test::card
