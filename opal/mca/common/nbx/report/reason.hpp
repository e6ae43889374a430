// SPDX-License-Identifier: BSD-3-Clause
// Why nbx cannot serve, as a value that can be kept, sent to other ranks and printed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace nbx {

// Each has a row in reason.cpp and an entry in docs/reasons.md.
enum class Cause : std::uint8_t {
    ucx_too_old,
    bad_setting,
    ignored_setting,
    no_transport,
    not_allowed,
    ucx_failed,
    system_failed,
    out_of_memory,
    descriptor_limit,
    locked_memory_limit,
    file_size_limit,
    shm_full,
    registration_failed,
    unreachable,
    missing_on_rank,
    wire_mismatch,
    abi_mismatch,
    not_one_host,
    pml_mismatch,
    communicator_limit,
    no_shared_memory,
    device_memory,
    peer_failed,
};

// The stable name of a cause, under which the manual explains it.
std::string_view code_of(Cause cause) noexcept;
std::string_view headline_of(Cause cause) noexcept;

struct Reason {
    Cause cause{};
    std::string step;        // what nbx was doing
    std::string words;       // what UCX or the system answered
    std::string setting{};   // the setting or limit to blame, as typed
    std::string fix{};       // if not empty, replaces the cause's default advice
    std::string available{}; // what this host has instead
};

std::string fix_for(const Reason &reason);

// One line, without advice.
std::string describe(const Reason &reason);

template <typename T>
class [[nodiscard]] Result {
public:
    Result(T value) : outcome_{std::move(value)} {}
    Result(Reason reason) : outcome_{std::move(reason)} {}

    explicit operator bool() const noexcept { return outcome_.index() == 0; }
    T &operator*() noexcept { return *std::get_if<T>(&outcome_); }
    const T &operator*() const noexcept { return *std::get_if<T>(&outcome_); }
    T *operator->() noexcept { return std::get_if<T>(&outcome_); }
    const T *operator->() const noexcept { return std::get_if<T>(&outcome_); }
    const Reason &reason() const noexcept { return *std::get_if<Reason>(&outcome_); }

private:
    std::variant<T, Reason> outcome_;
};

} // namespace nbx
