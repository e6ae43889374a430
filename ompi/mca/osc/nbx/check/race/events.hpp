// SPDX-License-Identifier: BSD-3-Clause
// What a rank tells the detector. docs/race-checker.md has the design.
//
// The detector takes each rank's events in their order. Between ranks, three rules keep it from missing an
// order that the program has, and from taking a write that is still under way for its target's own store:
// - A rank settles its releases, sends and writes before it makes the real call.
// - It records a completion, an acquire or a receive only after the real call.
// - It settles those before it returns, since the program can pass them on by a plain store to a flag. Only a
//   lock and MPI_Win_free leave some to the next call.
#pragma once

#include "ompi/mca/osc/nbx/check/calls.hpp"
#include "ompi/mca/osc/nbx/check/race/blocks.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

namespace nbx::osc::check {

// Names something through which ranks synchronise, or a window. If two keys collide, that only adds order.
using Key = std::uint64_t;

template <typename... Parts>
constexpr Key key_of(Parts... parts) noexcept
{
    Key key = 0;
    const auto mix = [&](std::uint64_t part) {
        key = (key + part + 1) * 0x9e3779b97f4a7c15U;
        key = (key ^ key >> 29U) * 0xbf58476d1ce4e5b9U;
        key ^= key >> 32U;
    };
    (mix(static_cast<std::uint64_t>(parts)), ...);
    return key;
}

// The first part of each such key.
enum class Object : std::uint8_t {
    fence,
    post,
    complete,
    exclusive_lock,     // of one rank
    any_exclusive_lock, // of any rank of a window
    shared_lock,
    lock_all,
    shared_window,
    word,             // of a rank's memory, through a short write
    long_accumulates, // to a rank
    accumulates,      // to a rank, of any length
    writes,           // to a rank, of any kind
    posted_receives,  // of a rank
    other_jobs,
};

enum class EventKind : std::uint8_t {
    place,         // `key` is the sender's number for a place; its text follows
    window,        // `key` is a window; its name follows
    forget_window, // `key`
    access,        // an AccessEvent follows, then its blocks, and perhaps the bytes that it puts
    attach,        // to the dynamic window `key`; the Block follows
    detach,        // the same, with only the start of the Block
    done,          // the operations with the id `key` are complete at their target
    fetched,       // an atomic operation has read from `peer`; the Block follows
    release,       // `key`
    acquire,       // `key`
    send,          // to `peer`, with the envelope `key`
    receive,     // from `peer`; up to `number` earlier messages with the envelope `key` go to other receives
    probe,       // as receive, but the message stays
    signal,      // a post or complete, as send
    take_signal, // if it is not there yet, the answer says so
    poll,        // until its next access or scan, the rank may see with loads what others write
    shares,      // the rank and `peer` can load each other's stores in the window `key`
    unscanned,   // the rank may have stored to its window memory, and has not looked
    scan,        // a ScanEvent follows, then the blocks that have changed, and perhaps their bytes
    loadable,    // others store to the window memory of `peer`
    unordered,   // the rank's messages can no longer be paired by counting
    buffer_race, // a BufferRace follows
};

struct Event {
    EventKind kind{};
    std::array<std::uint8_t, 3> unused{};
    Rank peer = 0;
    Key key = 0;
    std::uint64_t number = 0;
};

enum class Effect : std::uint8_t { get, put, atomic_read, atomic_write, store };
enum class Lock : std::uint8_t { none, shared, exclusive };

struct AccessEvent {
    std::uint64_t id = 0; // operations that complete together have one id
    Key window = 0;
    Address base = 0; // from which a report counts the bytes; 0 in a dynamic window
    std::uint32_t place = 0;
    Rank target = 0;
    std::uint8_t call = 0; // an nbx_call_t
    Effect effect{};
    Lock lock{};
    nbx_reduction_t reduction{};
    std::uint8_t element_size = 0; // 0 if the elements' borders are unknown
    std::uint8_t is_vague = 0;     // it may write these bytes, but is not to be reported
    std::uint8_t unused = 0;
};

struct ScanEvent {
    std::uint32_t place = 0; // of the call that noticed the changes
    Lock lock{};             // the strongest that the rank has held on itself since its last scan
    std::array<std::uint8_t, 3> unused{};
};

// The program has touched an origin buffer too early.
struct BufferRace {
    enum class Kind : std::uint8_t { source_changed, result_written, result_touched, result_reused };

    Key window = 0;
    std::uint64_t offset = 0; // among the buffer's bytes
    std::uint32_t place = 0;
    std::uint32_t other_place = 0; // of the access, or else of the call that noticed it
    Rank target = 0;
    std::uint8_t call = 0;
    std::uint8_t other_call = 0; // for result_reused
    Kind kind{};
    std::uint8_t unused = 0;
};

// The longest write that may be a flag, which its target can poll with no MPI call.
inline constexpr std::uint64_t max_flag_size = 16;

} // namespace nbx::osc::check
