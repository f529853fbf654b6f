/*
 * Moves of one range of slots between two shards: a retry after an abort, or there and back.
 *
 * A message that was sent may arrive at any time and any number of times, or never once its move has
 * ended. So may a compare-and-swap (CAS), until the map's version changes. A crash, a refusal and a
 * timeout are one step: the source loses its private state. A deposed leader may read the map and
 * send a CAS at any later time. Every run is finite, so checking its end shows that moves finish.
 *
 * Bounds: MOVES moves, KEYS keys, WRITES writes or deletions, one unrelated change of the map.
 * Left out: a third shard, other ranges, pages of several keys, reads from a deposed leader.
 * Each FAULT_ switch plants a fault.
 */
#include "rules.pml"

#ifndef MOVES
#define MOVES 2
#endif
#ifndef KEYS
#define KEYS 1
#endif
#ifndef WRITES
#define WRITES 2
#endif
#define PAGES (KEYS + WRITES + 1)
#define ABSENT 0

hidden byte one_owner = 1, reads_are_current = 1, data_is_kept = 1, ends_in_agreement = 1;
hidden byte i;

mtype = { copying, frozen, released, aborted, deleting, importing, confirmed, discarding };
#define none 0

typedef Shard {
    bool serves;
    byte data[KEYS];
    mtype stage;      /* of its one move, outgoing or incoming */
    byte id;
    bool was_frozen;  /* durable: after a crash it still decides whether the abort is repeated */
    byte next_page;
    byte last_move;
    /* Private. */
    bool driving;
    bool unsent[KEYS] /* not yet scanned, or dirty */
};

/* What is in flight for one move. */
typedef Flight {
    bit source;
    byte pages, pages_acked;
    byte key[PAGES], value[PAGES];
    bool confirm;     /* the last of the pages says so */
    bool activate, abort, end_acked;
    bool may_fence;
    bool swap, fence  /* a CAS on the map's present version */
};

Shard shard[2];
Flight flight[MOVES + 1];
bit map_owner;
byte map_move[2];     /* by source: its last move that was swapped or fenced */
bool map_was_changed;
byte moves, writes, latest[KEYS];

#define F flight[move]
#define S shard[F.source]
#define T shard[1 - F.source]
#define source_is(s) (S.id == move && S.stage == s)
#define target_is(s) (T.id == move && T.stage == s)
#define may_send (S.id == move && S.driving && F.pages_acked == F.pages && !F.confirm)
#define confirm_acked (F.confirm && F.pages_acked == F.pages)
#define shows_swap (map_move[F.source] == move && map_owner != F.source)
#define all_keys(test, s) (test(s, 0) && test(s, KEYS - 1))
#define is_sent(s, k) (!s.unsent[k])
#define is_current(s, k) (s.data[k] == latest[k])
#define is_absent(s, k) (s.data[k] == ABSENT)
#if KEYS > 2
#error all_keys covers two keys
#endif

/*
 * The fence names its move in the map, and no CAS is made from a map that names this move or a later
 * one. A fence that only raises the version is not enough, even if the swap is sent only by a leader
 * that saw the shard frozen after reading the version: it is still frozen just after the fence.
 */
#ifdef FAULT_FENCE_WITHOUT_ID
bool fence_succeeded[MOVES + 1];
#define undecided (map_move[F.source] < move && source_is(frozen))
#define may_abort fence_succeeded[move]
#else
#define undecided (map_move[F.source] < move)
#ifdef FAULT_NO_FENCE
#define may_abort (!shows_swap)
#else
#define may_abort (map_move[F.source] == move && map_owner == F.source)
#endif
#endif

#ifdef FAULT_NO_LAST_MOVE
#define is_new true
#else
#define is_new (move > T.last_move)
#endif

#ifdef FAULT_IMPORT_WHILE_DELETING
bool deletion_is_due[2];
#define target_is_free (T.stage == none || T.stage == deleting)
#else
#define target_is_free (T.stage == none)
#endif

#ifdef FAULT_ABORT_NOT_REPEATED
#define may_give_up true
#else
#define may_give_up (!S.was_frozen)
#endif

inline raise_version() {
    each(i, MOVES + 1) { flight[i].swap = false; flight[i].fence = false }
}

#define forget(s) s.driving = false; each(i, KEYS) { s.unsent[i] = false }
#define erase(s) each(i, KEYS) { s.data[i] = ABSENT }
#define end_move(s) s.stage = none; s.id = 0; s.was_frozen = false; s.next_page = 0

inline send_key(k) {
    F.key[F.pages] = k; F.value[F.pages] = S.data[k]; F.pages++;
    S.unsent[k] = false
}

inline apply_page() {
    if
    :: F.confirm && T.next_page == F.pages - 1 ->
        T.stage = confirmed;
#ifdef FAULT_SERVE_AT_CONFIRM
        T.serves = true
#endif
    :: else -> T.data[F.key[T.next_page]] = F.value[T.next_page]
    fi;
    T.next_page++;
    F.pages_acked = max(F.pages_acked, T.next_page)
}

inline write(k, new_value) {
    writes++;
    latest[k] = new_value; shard[s].data[k] = new_value;
#ifdef FAULT_DELETION_NOT_SENT
    shard[s].unsent[k] = shard[s].driving && new_value != ABSENT
#else
    shard[s].unsent[k] = shard[s].driving
#endif
}

proctype send(byte move) {
end:
    do
    :: d_step {
        moves == move - 1 && (shard[0].serves && shard[0].stage == none ||
                              shard[1].serves && shard[1].stage == none) ->
        moves++; F.source = shard[1].serves;
        S.stage = copying; S.id = move; S.driving = true;
        each(i, KEYS) { S.unsent[i] = (S.data[i] != ABSENT) };
        skip }
    :: d_step { may_send && S.unsent[0] -> send_key(0) }
    :: d_step { may_send && S.unsent[KEYS - 1] -> send_key(KEYS - 1) }
    :: d_step {
        source_is(copying) && S.driving ->
        S.stage = frozen; S.was_frozen = true;
#ifdef FAULT_DIRTY_NOT_RESENT
        each(i, F.pages) { S.unsent[F.key[i]] = false };
#endif
        skip }
    :: d_step { may_send && S.stage == frozen && all_keys(is_sent, S) -> F.confirm = true; F.pages++ }
#ifdef FAULT_DELETE_BEFORE_SWAP
    :: d_step { source_is(frozen) && confirm_acked && !all_keys(is_absent, S) -> erase(S); skip }
#endif

    /* Crash, refusal or timeout. */
    :: d_step { source_is(copying) -> forget(S); S.stage = aborted; F.abort = true }
    :: d_step { source_is(frozen) && S.driving -> forget(S); F.may_fence = true }

    /* The present leader or a deposed one reads the map and sends a CAS. */
    :: d_step { confirm_acked && undecided && !F.swap -> F.swap = true }
    :: d_step { F.may_fence && undecided && !F.fence -> F.fence = true }

    :: d_step {
        source_is(frozen) && shows_swap ->
        forget(S); S.stage = released; S.serves = false; F.activate = true }
    :: d_step { source_is(frozen) && !S.driving && may_abort -> S.stage = aborted; F.abort = true }
    :: d_step { source_is(aborted) && (F.end_acked || may_give_up) -> end_move(S) }
    :: d_step { source_is(released) && F.end_acked -> S.stage = deleting }
    :: d_step { source_is(deleting) -> erase(S); end_move(S) }
    od
}

proctype receive(byte move) {
end:
    do
    :: d_step {
        F.pages > 0 && target_is_free && is_new ->
#ifdef FAULT_IMPORT_WHILE_DELETING
        deletion_is_due[1 - F.source] = (T.stage == deleting);
#endif
        T.stage = importing; T.id = move; apply_page() }
    :: d_step { target_is(importing) && T.next_page < F.pages -> apply_page() }
    :: d_step { target_is(importing) -> T.stage = discarding; T.last_move = max(T.last_move, move) }
#ifdef FAULT_CONFIRMED_TIMES_OUT
    :: d_step { target_is(confirmed) -> T.stage = discarding; T.last_move = max(T.last_move, move) }
#endif
    :: d_step { target_is(discarding) -> erase(T); end_move(T) }
    :: d_step {
        F.activate && target_is(confirmed) ->
        T.serves = true; end_move(T); T.last_move = max(T.last_move, move); F.end_acked = true }
    :: d_step {
        F.abort && (!F.end_acked || target_is(importing) || target_is(confirmed)) ->
        T.stage = (T.id == move -> discarding : T.stage);
        T.last_move = max(T.last_move, move); F.end_acked = true }
#ifdef FAULT_IMPORT_WHILE_DELETING
    :: d_step { deletion_is_due[1 - F.source] -> erase(T); deletion_is_due[1 - F.source] = false }
#endif
    od
}

proctype network(byte move) {
end:
    do
    :: d_step { F.swap -> raise_version(); map_owner = 1 - F.source; map_move[F.source] = move }
    :: d_step {
        F.fence -> raise_version();
#ifdef FAULT_FENCE_WITHOUT_ID
        fence_succeeded[move] = true
#else
        map_move[F.source] = move
#endif
        }
    :: d_step { (F.swap || F.fence) && !map_was_changed -> raise_version(); map_was_changed = true }
    :: d_step {
        /* Nothing is repeated after the move's end, so all that is left may be lost. */
        (F.activate || F.abort) && S.id != move ->
        each(i, PAGES) { F.key[i] = 0; F.value[i] = 0 };
        F.pages = 0; F.pages_acked = 0; F.confirm = false;
        F.activate = false; F.abort = false; F.end_acked = false;
        F.may_fence = false; F.swap = false; F.fence = false }
    od
}

proctype client(bit s) {
#define may_write (writes < WRITES && shard[s].serves && shard[s].stage != frozen)
end:
    do
    :: d_step { may_write -> write(0, 1 + writes) }
    :: d_step { may_write -> write(KEYS - 1, 1 + writes) }
    :: d_step { may_write -> write(KEYS - 1, ABSENT) }
    od
}

#define is_stale(s) (s.serves && !all_keys(is_current, s))
#define owner shard[map_owner]
#define other shard[1 - map_owner]

init {
    atomic {
        shard[0].serves = true;
        each(i, KEYS) { latest[i] = 1; shard[0].data[i] = 1 };
        for (i : 1 .. MOVES) { run send(i); run receive(i); run network(i) };
        run client(0); run client(1)
    };
end:
    do
    :: d_step { shard[0].serves && shard[1].serves -> check(one_owner, false) }
    :: d_step { is_stale(shard[0]) || is_stale(shard[1]) -> check(reads_are_current, false) }
    :: d_step { !all_keys(is_current, owner) -> check(data_is_kept, false) }
    :: timeout ->
        check(ends_in_agreement, moves == MOVES && owner.serves && owner.stage == none &&
              !other.serves && other.stage == none && all_keys(is_absent, other));
        break
    od
}
