// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/detector.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <utility>

namespace nbx::osc::check {
namespace {

template <typename Visit>
void for_each_word(Rank rank, const Block &block, Visit visit)
{
    for (Address word = block.start / 8; word <= (block.end - 1) / 8; ++word) {
        visit(key_of(Object::word, rank, word));
    }
}

bool unpack_bytes(Unpacker &unpack, Blocks &blocks, Blob &values)
{
    unpack(blocks, values);
    return unpack.ok() && is_in_order(blocks) && (values.empty() || values.size() == size_of(blocks));
}

} // namespace

Detector::Detector(std::size_t ranks, Reports::Print print, std::size_t history_bytes)
    : processes_(ranks), order_{ranks}, history_{ranks, history_bytes}, reports_{std::move(print)}
{
    for (Process &process : processes_) {
        process.landed.resize(ranks);
    }
}

void Detector::join(Rank rank)
{
    if (!std::exchange(processes_[rank].has_joined, true) && ++joined_ == processes_.size()) {
        reports_.publish();
    }
}

Detector::Outcome Detector::take(Rank rank, Bytes events, bool is_awaited)
{
    join(rank);
    lacks_signal_ = false;
    for (Unpacker unpack{events}; !unpack.rest().empty();) {
        Event event;
        unpack(event);
        if (!unpack.ok() || event.peer >= processes_.size() || !take_one(rank, event, unpack) ||
            !unpack.ok()) {
            return Outcome::malformed;
        }
    }
    if (is_awaited) {
        processes_[rank].landed = order_.clock_of(rank);
    }
    return lacks_signal_ ? Outcome::lacks_signal : Outcome::taken;
}

// The events that say what later ones refer to.
bool Detector::take_declaration(Process &process, const Event &event, Unpacker &unpack)
{
    std::string name;
    Block block;
    switch (event.kind) {
    case EventKind::place:
        unpack(name);
        process.places.push_back(&*place_names_.insert(std::move(name)).first);
        return event.key + 1 == process.places.size();
    case EventKind::window:
        unpack(name);
        process.windows[event.key] = std::make_shared<const std::string>(std::move(name));
        break;
    case EventKind::forget_window:
        process.windows.erase(event.key);
        process.attached.erase(process.attached.lower_bound({event.key, 0}),
                               process.attached.upper_bound({event.key, UINT64_MAX}));
        std::erase_if(process.sharers, [&](const auto &sharer) { return sharer.first == event.key; });
        break;
    case EventKind::attach:
        unpack(block);
        process.attached.emplace(std::pair{event.key, block.start}, block.end);
        break;
    case EventKind::detach:
        unpack(block);
        process.attached.erase({event.key, block.start});
        break;
    default: return false;
    }
    return true;
}

bool Detector::take_one(Rank rank, const Event &event, Unpacker &unpack)
{
    Block block;
    switch (event.kind) {
    case EventKind::access: return take_access(rank, unpack);
    case EventKind::done: complete(rank, event.key); break;
    case EventKind::fetched:
        unpack(block);
        if (block.start < block.end) {
            acquire_fetched(rank, event.peer, block);
        }
        break;
    case EventKind::release: order_.release(rank, event.key); break;
    case EventKind::acquire: order_.acquire(rank, event.key); break;
    case EventKind::send: order_.send(rank, event.peer, event.key); break;
    case EventKind::receive: order_.receive(event.peer, rank, event.key, event.number, true); break;
    case EventKind::probe: order_.receive(event.peer, rank, event.key, event.number, false); break;
    case EventKind::signal: order_.signal(rank, event.peer, event.key); break;
    case EventKind::take_signal:
        lacks_signal_ = !order_.take_signal(event.peer, rank, event.key) && processes_[event.peer].has_joined;
        break;
    case EventKind::poll: processes_[rank].is_polling = true; break;
    case EventKind::shares:
        processes_[rank].sharers.emplace(event.key, event.peer);
        processes_[event.peer].sharers.emplace(event.key, rank);
        break;
    case EventKind::unscanned:
        end_polling(rank);
        note_unscanned(rank);
        break;
    case EventKind::scan: return take_scan(rank, unpack);
    case EventKind::loadable: processes_[event.peer].is_loadable = true; break;
    case EventKind::unordered:
        // One thread's flush counts for another's put, which may then land later than we think.
        finds_stores_ = false;
        order_.stop_pairing(rank);
        break;
    case EventKind::buffer_race: return take_buffer_race(rank, unpack);
    default: return take_declaration(processes_[rank], event, unpack);
    }
    return true;
}

bool Detector::take_access(Rank rank, Unpacker &unpack)
{
    Process &process = processes_[rank];
    const auto record = std::make_shared<Record>();
    unpack(static_cast<AccessEvent &>(*record));
    const auto window = process.windows.find(record->window);
    if (!unpack_bytes(unpack, record->blocks, record->values) || record->blocks.empty() ||
        record->target >= processes_.size() || record->place >= process.places.size() ||
        window == process.windows.end() || !is_access(record->call) || record->reduction.op >= NBX_OP_COUNT ||
        record->effect >= Effect::store) {
        return false;
    }
    end_polling(rank);
    note_unscanned(rank);
    std::shared_ptr<Time> &done = process.incomplete[record->id];
    if (done == nullptr) {
        done = std::make_shared<Time>();
    }

    has_seen_access_ = true;
    record->done = done;
    record->origin = rank;
    record->issued = order_.clock_of(rank)[rank] + 1;
    record->known_of_target = order_.clock_of(rank)[record->target];
    record->place_name = process.places[record->place];
    record->window_name = window->second;
    if (record->is_vague == 0 && (record->base != 0 || is_attached(*record))) {
        check_and_keep(record);
    }
    if (record->writes()) {
        publish_write(*record);
        processes_[record->target].landings.add(record);
    }
    order_.tick(rank); // only now, so that a write does not itself tell anyone that it was issued
    return true;
}

// If not, nbx refuses the access. Its origin could not know that in advance.
bool Detector::is_attached(const Record &access) const
{
    const auto &attached = processes_[access.target].attached;
    for (const Block &block : access.blocks) {
        for (Address reached = block.start; reached < block.end;) {
            const auto after = attached.upper_bound({access.window, reached});
            if (after == attached.begin() || std::prev(after)->first.first != access.window ||
                std::prev(after)->second <= reached) {
                return false;
            }
            reached = std::prev(after)->second;
        }
    }
    return true;
}

// Whoever sees a write's effect comes after all that its origin had done before it.
void Detector::publish_write(const Record &write)
{
    order_.release(write.origin, key_of(Object::writes, write.target));
    if (write.is_atomic()) {
        order_.release(write.origin, key_of(Object::accumulates, write.target));
    }
    if (write.may_be_flag()) {
        for_each_word(write.target, hull_of(write.blocks),
                      [&](Key word) { order_.release(write.origin, word); });
        order_.pass(write.origin, write.target);
    } else if (write.is_atomic()) {
        order_.release(write.origin, key_of(Object::long_accumulates, write.target));
    }
}

void Detector::acquire_fetched(Rank rank, Rank target, const Block &block)
{
    if (block.size() <= max_flag_size) {
        for_each_word(target, block, [&](Key word) { order_.acquire(rank, word); });
        order_.acquire(rank, key_of(Object::long_accumulates, target));
        see_polled(target);
        see_stores(rank, target);
    } else {
        order_.acquire(rank, key_of(Object::accumulates, target));
    }
    const Time now = order_.tick(rank);
    history_.for_each_near(target, true, block, [&](Record &write) {
        if (write.is_atomic() && (write.origin == rank || block.size() <= max_flag_size)) {
            write.add_witness(rank, now);
        }
    });
}

// The writer may have stored a flag at any time after its last call, and data before that.
void Detector::see_stores(Rank rank, Rank writer)
{
    note_unscanned(writer);
    order_.pass(writer, rank);
}

// The load that ends a polling loop comes after the loop's last MPI_Win_sync, so this is put off until the
// rank's order matters.
void Detector::see_polled(Rank rank)
{
    if (!processes_[rank].is_polling) {
        return;
    }
    // A sharer that polls too may have passed on what it saw.
    std::vector<Rank> pollers{rank};
    std::vector<bool> is_seen(processes_.size());
    is_seen[rank] = true;
    while (!pollers.empty()) {
        const Rank poller = pollers.back();
        pollers.pop_back();
        order_.acquire(rank, key_of(Object::writes, poller));
        for (const auto &[window, sharer] : processes_[poller].sharers) {
            if (!is_seen[sharer]) {
                is_seen[sharer] = true;
                see_stores(rank, sharer);
                if (processes_[sharer].is_polling) {
                    pollers.push_back(sharer);
                }
            }
        }
    }
    const Time now = order_.tick(rank);
    for (const RecordPtr &write : processes_[rank].landings.writes()) {
        if (write->may_be_flag()) {
            write->add_witness(rank, now);
        }
    }
}

void Detector::end_polling(Rank rank)
{
    see_polled(rank);
    processes_[rank].is_polling = false;
}

void Detector::complete(Rank rank, std::uint64_t id)
{
    if (const auto operations = processes_[rank].incomplete.extract(id)) {
        *operations.mapped() = order_.tick(rank);
    }
}

void Detector::note_unscanned(Rank rank)
{
    if (processes_[rank].first_unscanned == 0) {
        processes_[rank].first_unscanned = order_.tick(rank);
    }
}

// The stores were made at some time since the last scan. To assume the most order, they count as having
// started at the end of that time, and as complete at its start.
bool Detector::take_scan(Rank rank, Unpacker &unpack)
{
    Process &process = processes_[rank];
    ScanEvent scan;
    Blocks changed;
    Blob values;
    unpack(scan);
    if (!unpack_bytes(unpack, changed, values) || scan.place >= process.places.size()) {
        return false;
    }
    end_polling(rank);
    note_unscanned(rank);
    const Time done = std::exchange(process.first_unscanned, 0);
    if (!changed.empty() && finds_stores_ && !process.is_loadable) {
        const auto store = std::make_shared<Record>();
        store->blocks = process.landings.unexplained(changed, values);
        // A polling loop makes no MPI_Win_sync if its first load finds the flag set, and may then reset it.
        if (scan.lock != Lock::none) {
            store->blocks = without(store->blocks, process.landings.atomic_flags());
        }
        store->effect = Effect::store;
        store->lock = scan.lock;
        store->origin = store->target = rank;
        store->issued = done;
        store->done = std::make_shared<Time>(done);
        store->place_name = process.places[scan.place];
        if (!store->blocks.empty()) {
            check_and_keep(store);
        }
    }
    process.landings.retire(process.landed);
    return true;
}

bool Detector::take_buffer_race(Rank rank, Unpacker &unpack)
{
    const Process &process = processes_[rank];
    BufferRace race;
    unpack(race);
    const auto window = process.windows.find(race.window);
    if (window == process.windows.end() || std::max(race.place, race.other_place) >= process.places.size() ||
        !is_access(std::max(race.call, race.other_call))) {
        return false;
    }
    reports_.add(
        {race, rank, *window->second, *process.places[race.place], *process.places[race.other_place]});
    return true;
}

void Detector::check_and_keep(const RecordPtr &record)
{
    const Clock &clock = order_.clock_of(record->origin);
    const auto check = [&](const Record &earlier) {
        if (const auto race = race_between(earlier, *record, clock)) {
            reports_.add(earlier, *record, *race);
        }
        steps_until_sweep_ -= steps_until_sweep_ != 0 ? 1 : 0;
    };
    history_.for_each_near(record->target, true, hull_of(record->blocks), check);
    if (record->writes()) {
        history_.for_each_near(record->target, false, hull_of(record->blocks), check);
    }
    history_.add(record);
    // A sweep comes when the work since the last has matched its cost.
    if (steps_until_sweep_-- == 0 || history_.has_grown_much()) {
        history_.forget_before(order_.horizon());
        steps_until_sweep_ = 256 + history_.size() + processes_.size() * processes_.size() / 16;
    }
}

bool Detector::finish() const
{
    std::vector<int> missing;
    for (std::size_t rank = 0; rank < processes_.size(); ++rank) {
        if (!processes_[rank].has_joined) {
            missing.push_back(static_cast<int>(rank));
        }
    }
    if (missing.empty()) {
        reports_.print_count(has_seen_access_, history_.forgotten_early());
    } else {
        reports_.print(text("nothing was checked, since ", name_ranks(missing),
                            " did not take part: every rank needs osc_nbx_check"));
    }
    return missing.empty() && !has_reported();
}

} // namespace nbx::osc::check
