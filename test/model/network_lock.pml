/* A model of osc/nbx's lock/network_lock.cpp, for spin. contrib/check-models runs it.
 *
 * Operations that are under way together take effect in either order, and posted ones land late. Counts are kept
 * relative to the releases, so that the state is finite. The phases only time the bypass, and are left out:
 *   by default     the delay of a lock_all reader may end at any moment, and exclusion must hold
 *   -DFAIR         the delay has grown long enough, and no request may starve
 *   -DTWO_LOCKS    two lock_all epochs lock two ranks in opposite orders among writers, and all must finish
 * -DNO_SECOND_LOOK and -DNO_BYPASS are faults, which show that the checks can fail. */

/* In the searches for starvation and deadlock, operations take effect at once, or they would take hours. */
#if defined(FAIR) || defined(TWO_LOCKS)
#define IN_ORDER
#endif

#ifdef TWO_LOCKS
#define LOCKS 2
#define ORIGINS 4
#else
#define LOCKS 1
#define ORIGINS 3
#endif

mtype = { shared, exclusive, lock_all };

/* The target's words. `writers` and `sharers` are the requests less the releases. */
byte readers[LOCKS], writers[LOCKS], sharers[LOCKS];
bit flag[LOCKS];

/* An origin's ticket less the releases, while it waits for lock `awaited` - 1. */
byte awaited[ORIGINS];
short writers_before[ORIGINS], sharers_before[ORIGINS];
/* The origin, plus one, whose finished_up_to_ would equal the next ticket. */
byte last_finisher[LOCKS];

byte holding_shared[LOCKS], holding_exclusive[LOCKS], finished;
bit first_waits;
byte each;

#define count_down(count, before) \
    count[lock]--; \
    for (each : 0 .. ORIGINS - 1) { before[each] = before[each] - (awaited[each] == lock + 1 && before[each] >= 0) }; \
    each = 0

#ifdef IN_ORDER
#define post_writer d_step { count_down(writers, writers_before) }
#define post_sharer d_step { count_down(sharers, sharers_before) }
#define post_reader readers[lock]--
#else
#define post_writer d_step { !is_writer_posted; is_writer_posted = true }
#define post_sharer d_step { !is_sharer_posted; is_sharer_posted = true }
#define post_reader d_step { !is_reader_posted; is_reader_posted = true }
bool is_writer_posted, is_sharer_posted, is_reader_posted;
#endif

inline note_ticket() {
    awaited[me] = lock + 1;
    writers_before[me] = writers[lock];
    sharers_before[me] = (type == lock_all -> -1 : sharers[lock]);
    is_adjacent = last_finisher[lock] == me + 1
}

inline see_requests() {
    sees_readers = type == exclusive && readers[lock] != 0;
    sees_flag = type == lock_all && flag[lock]
}

inline see_releases() {
    is_oldest = is_adjacent || (writers_before[me] == 0 && sharers_before[me] == 0);
    sees_writers = !is_oldest && writers_before[me] > 0
}

/* The releases were read before the ticket was taken, and so they may be behind. */
inline see_releases_or_older() {
    if
    :: d_step { see_releases() }
    :: d_step { !is_adjacent; is_oldest = false; sees_writers = true }
    fi
}

inline read_all() {
#ifdef IN_ORDER
    d_step { see_releases(); see_requests() }
#else
    if
    :: d_step { see_releases() }; d_step { see_requests() }
    :: d_step { see_requests() }; d_step { see_releases() }
    fi
#endif
}

inline await_as_writer() {
    do
    :: is_oldest && !sees_readers -> break
    :: sees_writers -> read_all()
    :: else ->
        d_step { see_requests(); flag[lock] = 1 };
        do
        :: is_oldest && !sees_readers -> break
        :: else -> read_all()
        od;
        atomic { see_requests(); flag[lock] = 0 }
#ifdef NO_SECOND_LOOK
        break
#endif
    od
}

inline await_as_lock_all() {
    if
    :: !sees_writers
    :: else ->
        post_reader;
#if defined(FAIR) || defined(NO_BYPASS)
        writers_before[me] <= 0;
#endif
        d_step { note_ticket(); see_requests(); readers[lock]++ };
        do
#ifdef NO_BYPASS
        :: !sees_writers -> break
#else
        :: !sees_writers || sees_flag -> break
#endif
        :: else ->
            d_step { note_ticket(); see_requests() };
            d_step { see_releases() }
        od
    fi
}

inline acquire() {
    d_step {
        note_ticket();
        see_requests();
        if
        :: type == shared -> sharers[lock]++; last_finisher[lock] = 0
        :: type == exclusive -> writers[lock]++; last_finisher[lock] = 0
        :: type == lock_all -> readers[lock]++
        fi
    };
    see_releases_or_older();
    if
    :: type == shared -> do :: !sees_writers -> break :: else -> d_step { see_releases() } od
    :: type == exclusive -> await_as_writer()
    :: type == lock_all -> await_as_lock_all()
    fi;
    skip; /* spin lets no break lead into a d_step */
    d_step {
        assert(holding_exclusive[lock] == 0 && (type != exclusive || holding_shared[lock] == 0));
        if
        :: type == exclusive -> holding_exclusive[lock]++
        :: else -> holding_shared[lock]++
        fi;
        /* If others have taken tickets since, the next one cannot equal finished_up_to_. */
        if
        :: type != lock_all && is_oldest && writers[lock] + sharers[lock] == writers_before[me] + sharers_before[me] + 1 ->
            last_finisher[lock] = me + 1
        :: else
        fi;
        awaited[me] = 0; writers_before[me] = 0; sharers_before[me] = 0;
        is_adjacent = false; is_oldest = false; sees_writers = false; sees_readers = false; sees_flag = false
    }
}

inline release() {
    if
    :: d_step { type == exclusive; holding_exclusive[lock]-- }; post_writer
    :: d_step { type == shared; holding_shared[lock]-- }; post_sharer
    :: d_step { type == lock_all; holding_shared[lock]-- }; post_reader
    fi
}

active [ORIGINS] proctype origin() {
    byte me = _pid;
    byte lock = _pid % LOCKS;
    mtype type;
    bool is_adjacent, is_oldest, sees_writers, sees_readers, sees_flag;
#ifdef TWO_LOCKS
    type = (me < 2 -> lock_all : exclusive);
    acquire();
    if
    :: type == lock_all -> lock = 1 - lock; acquire(); release(); lock = 1 - lock
    :: else
    fi;
    release();
    finished++
#else
    do
    :: atomic {
           if :: type = shared :: type = exclusive :: type = lock_all fi;
           first_waits = first_waits || me == 0
       };
       acquire();
       first_waits = first_waits && me != 0;
       release();
       type = 0
    od
#endif
}

#ifndef IN_ORDER
active proctype land_posted() {
    byte lock = 0;
    do
    :: d_step { is_writer_posted; is_writer_posted = false; count_down(writers, writers_before) }
    :: d_step { is_sharer_posted; is_sharer_posted = false; count_down(sharers, sharers_before) }
    :: d_step { is_reader_posted; is_reader_posted = false; readers[lock]-- }
    od
}
#endif

#if defined(TWO_LOCKS)
ltl all_finish { <> (finished == ORIGINS) }
#elif defined(FAIR)
ltl nobody_starves { [] <> !first_waits }
#endif
