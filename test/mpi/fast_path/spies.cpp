#include "fast_path/spies.hpp"

#include "harness/libucp.hpp"

#include <ucp/api/ucp.h>

#include <cerrno>
#include <utility>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED 1
#endif
#endif

using nbx::test::in_libucp;

namespace {

thread_local nbx::test::Activity *watched = nullptr;

template <class Forward>
ucs_status_ptr_t count_transfer(int nbx::test::Activity::*calls, std::size_t bytes, Forward forward)
{
    nbx::test::Activity *const activity = std::exchange(watched, nullptr);
    if (activity != nullptr) {
        ++(activity->*calls);
        activity->bytes += bytes;
    }
    ucs_status_ptr_t status = forward();
    watched = activity;
    return status;
}

} // namespace

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return count_transfer(&nbx::test::Activity::puts, count, [&] {
        static auto *const real = in_libucp<decltype(ucp_put_nbx)>("ucp_put_nbx");
        return real(ep, buffer, count, remote_addr, rkey, param);
    });
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t *param)
{
    return count_transfer(&nbx::test::Activity::gets, count, [&] {
        static auto *const real = in_libucp<decltype(ucp_get_nbx)>("ucp_get_nbx");
        return real(ep, buffer, count, remote_addr, rkey, param);
    });
}

#ifndef SANITIZED
namespace {

void *counted(void *block)
{
    if (watched != nullptr) {
        ++watched->allocations;
    }
    return block;
}

} // namespace

// Every operator new ends in one of these. The names are glibc's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) noexcept
{
    return counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) noexcept
{
    return counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size) noexcept
{
    return counted(__libc_realloc(block, size));
}

void *aligned_alloc(size_t alignment, size_t size) noexcept
{
    return counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size) noexcept
{
    *block = aligned_alloc(alignment, size);
    return *block != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

namespace nbx::test {

bool can_count_allocations()
{
#ifdef SANITIZED
    return false;
#else
    return true;
#endif
}

Activity activity_during(const std::function<void()> &action)
{
    Activity activity;
    watched = &activity;
    action();
    watched = nullptr;
    return activity;
}

} // namespace nbx::test
