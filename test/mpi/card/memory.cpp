#include "card/memory.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace nbx::test::card {
namespace {

class SharedMutex {
public:
    void initialise()
    {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        pthread_mutex_init(&mutex_, &attributes);
    }
    void lock() { pthread_mutex_lock(&mutex_); }
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t mutex_;
};

// Each process has one in an anonymous file. Peers open that through /proc, which pretend hosts share.
struct Shared {
    SharedMutex updating;
    SharedMutex copying; // the kernel does not promise to copy a word in one piece
    std::atomic<std::uint64_t> handler_runs;
    std::atomic<std::uint64_t> keys_made;
    std::array<std::atomic<bool>, 1U << 24> is_registered;
};

Shared *map_shared(int descriptor)
{
    void *address = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address == MAP_FAILED) {
        die("cannot map the shared state of a process");
    }
    return static_cast<Shared *>(address);
}

class Processes {
public:
    Processes()
    {
        if (ftruncate(descriptor, sizeof(Shared)) != 0) {
            die("cannot make its shared state");
        }
        own->updating.initialise();
        own->copying.initialise();
    }

    void add(const Key &key)
    {
        const std::lock_guard guard{mutex_};
        if (!known_.contains(key.owner)) {
            const std::string path =
                "/proc/" + std::to_string(key.owner) + "/fd/" + std::to_string(key.descriptor);
            const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
            known_[key.owner] = map_shared(file);
            close(file);
        }
    }

    Shared &of(pid_t process)
    {
        const std::lock_guard guard{mutex_};
        return *known_.at(process);
    }

    const int descriptor = memfd_create("stand-in-card", MFD_CLOEXEC);
    Shared *const own = map_shared(descriptor);

private:
    std::mutex mutex_;
    std::map<pid_t, Shared *> known_{{getpid(), own}};
};

// Never destroyed, because threads use it until the process ends.
Processes &processes()
{
    static auto &all = *new Processes;
    return all;
}

void copy(decltype(process_vm_readv) *call, const Access &access, void *local)
{
    check(access);
    const std::lock_guard guard{processes().of(access.key.owner).copying};
    for (std::size_t done = 0; done < access.size;) {
        const iovec here{static_cast<char *>(local) + done, access.size - done};
        const iovec there{reinterpret_cast<void *>(access.address + done), access.size - done};
        const ssize_t copied = call(access.key.owner, &here, 1, &there, 1, 0);
        if (copied <= 0) {
            std::perror("process_vm_readv or process_vm_writev");
            die("cannot reach registered memory");
        }
        done += copied;
    }
}

} // namespace

void die(const char *fault)
{
    (void)std::fprintf(stderr, "stand-in card: %s\n", fault);
    std::abort();
}

Key register_memory(const void *start, std::size_t size)
{
    Shared &own = *processes().own;
    const std::uint64_t number = own.keys_made++;
    own.is_registered.at(number) = true;
    return {.owner = getpid(),
            .descriptor = processes().descriptor,
            .number = number,
            .start = reinterpret_cast<std::uint64_t>(start),
            .size = size};
}

void deregister(const Key &key)
{
    processes().own->is_registered[key.number] = false;
}

void connect_to_owner(const Key &key)
{
    processes().add(key);
}

void check(const Access &access)
{
    const Key &key = access.key;
    if (access.size > key.size || access.address - key.start > key.size - access.size) {
        die("an access lies outside the range of its key");
    }
    if (!processes().of(key.owner).is_registered[key.number]) {
        die("an access reached memory after ucp_mem_unmap");
    }
}

void read(const Access &access, void *to)
{
    copy(process_vm_readv, access, to);
}

void write(const Access &access, const void *from)
{
    copy(process_vm_writev, access, const_cast<void *>(from));
}

// It writes even a value that has not changed, so any store of a CPU between the two system calls is lost.
std::uint64_t update(const Access &access, const std::function<std::uint64_t(std::uint64_t)> &change)
{
    const std::lock_guard guard{processes().of(access.key.owner).updating};
    std::uint64_t before = 0;
    read(access, &before);
    const std::uint64_t after = change(before);
    write(access, &after);
    return before;
}

void count_handler_run()
{
    ++processes().own->handler_runs;
}

std::uint64_t handler_runs(pid_t process)
{
    return processes().of(process).handler_runs;
}

} // namespace nbx::test::card
