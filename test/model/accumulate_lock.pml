/* A model of osc/nbx's lock/accumulate_lock.hpp and proto/rmw.cpp, for spin. contrib/check-models runs it.
 *
 * Operations that are under way together take effect in either order, and a release lands late. Tickets are kept
 * relative to the releases, so that the state is finite.
 *   by default   two CPUs and two origins on the card, and no update may be lost
 *   -DFAIR       one CPU, since CPUs do not queue among themselves, and nobody may starve
 * -DNO_SECOND_LOOK is a fault, which shows that the check can fail. */

#define CARDS 2
#ifdef FAIR
#define CPUS 1
#else
#define CPUS 2
#endif

/* cpu_state. `state_changed` stands for its count of unlocks: whether it differs from an origin's last look. */
bit held, waits;
byte turn;
bit state_changed[CARDS];

byte tickets, posted, ticket[CARDS], last_finisher;
bit data_changed[CARDS], cpu_is_updating, card_waits, cpu_waits;

#define set_all(flags) flags[0] = 1; flags[1] = 1

inline decrease(count) { count = (count > 0 -> count - 1 : 0) }

inline see_state() {
    lets_run = !held || (waits && turn != ticket[me]);
    state_changed[me] = 0
}

inline see_releases() { is_oldest = is_adjacent || ticket[me] == 0 }

inline take_ticket() { ticket[me] = tickets; tickets++; is_adjacent = last_finisher == me + 1; last_finisher = 0 }

active [CARDS] proctype card() {
    byte me = _pid;
    bool is_adjacent, is_oldest, lets_run, is_stale;
    do
    :: card_waits = card_waits || me == 0;
       if
       :: d_step { take_ticket() }; d_step { see_state() }
       /* A look before the ticket is compared with the ticket, which is at least the turn. */
       :: d_step { lets_run = !held || waits; state_changed[me] = 0 };
          d_step { take_ticket(); lets_run = lets_run && (state_changed[me] || !waits || turn != ticket[me]) }
       fi;
       if :: d_step { see_releases() } :: is_oldest = is_adjacent fi;
       do
       :: is_oldest && lets_run ->
           if
           :: data_changed[me] = cpu_is_updating; d_step { is_stale = state_changed[me]; see_state() }
           :: d_step { is_stale = state_changed[me]; see_state() }; data_changed[me] = cpu_is_updating
           fi;
#ifdef NO_SECOND_LOOK
           is_stale = false;
#endif
           if :: !is_stale -> break :: else fi
       :: else ->
           if
           :: d_step { see_releases() }; d_step { see_state() }
           :: d_step { see_state() }; d_step { see_releases() }
           fi
       od;
       skip; /* spin lets no break lead into a d_step */
       d_step {
           posted < 2;
           assert(!data_changed[me] && !cpu_is_updating);
           set_all(data_changed);
           last_finisher = (tickets == ticket[me] + 1 -> me + 1 : 0);
           posted++;
           card_waits = card_waits && me != 0;
           ticket[me] = 0; is_adjacent = false; is_oldest = false; lets_run = false
       }
    od
}

active proctype land_releases() {
    do
    :: d_step {
           posted > 0;
           posted--; tickets--; decrease(turn);
           decrease(ticket[0]); decrease(ticket[1])
       }
    od
}

inline take_cpu_side() { d_step { !held; held = 1; set_all(state_changed) } }

inline unlock() { d_step { held = 0; waits = 0; turn = 0; set_all(state_changed) } }

active [CPUS] proctype cpu() {
    do
    :: cpu_waits = 1;
       take_cpu_side();
       if
       :: tickets == 0
       :: else ->
           /* try_lock gives up, and poll_lock takes a place in the queue. */
           unlock();
           take_cpu_side();
           turn = tickets;
           d_step { waits = 1; set_all(state_changed) };
           turn == 0
       fi;
       d_step { assert(!cpu_is_updating); cpu_is_updating = 1; set_all(data_changed); cpu_waits = 0 };
       cpu_is_updating = 0;
       unlock()
    od
}

#ifdef FAIR
ltl nobody_starves { ([] <> !card_waits) && ([] <> !cpu_waits) }
#endif
