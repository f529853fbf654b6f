#include "engine/domains/todo/model/run.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CHECK_BITS 12 /* a ticket is still exact in a double after 2^41 runs */

static const struct run_entry *find(struct packed_list_cursor *cursor, struct view *view,
                                    const struct root *root, struct bytes user, shm_ref kind)
{
    packed_list_open(cursor, view, &root->runs, user);
    for (const struct run_entry *entry; (entry = packed_list_next(cursor));)
        if (entry->kind == kind)
            return entry;
    return NULL;
}

struct runs runs_find(struct call *call, struct bytes user, shm_ref kind)
{
    struct packed_list_cursor cursor;
    const struct run_entry *entry = find(&cursor, call->view, call->root, user, kind);
    return entry ? runs_unpack(entry) : (struct runs){.granted_ms = UNSET};
}

/* Tickets outlive a restart and an upgrade, so this can never change. */
int64_t run_ticket(int64_t run, struct bytes user, struct bytes kind)
{
    uint64_t hash = XXH3_64bits_withSeed(user.data, user.size,
                                         XXH3_64bits_withSeed(kind.data, kind.size, (uint64_t)run));
    return run << CHECK_BITS | (int64_t)(hash >> (64 - CHECK_BITS));
}

int64_t run_of_ticket(int64_t ticket, struct bytes user, struct bytes kind)
{
    int64_t run = ticket >> CHECK_BITS;
    return run > 0 && run_ticket(run, user, kind) == ticket ? run : 0;
}

static bool apply_granted(struct state *state, const void *data)
{
    const struct run_fact *fact = data;
    struct heap *heap = &state->heap;
    struct root *root = state_edit_root(state);
    shm_ref kind = index_find(&heap->latest, &root->kinds, fact->kind);
    if (!kind || fact->run <= root->last_run)
        return false;
    root->last_run = fact->run;

    struct kind_counts *counts = kind_edit_counts(heap, kind);
    int64_t second = root->time_ms / SECOND_MS;
    counts->runs_that_second = counts->second == second ? counts->runs_that_second + 1 : 1;
    counts->second = second;

    struct packed_list_cursor cursor;
    struct run_entry *entry =
        find(&cursor, &heap->latest, root, fact->user, kind)
            ? packed_list_edit(heap, cursor.place)
            : packed_list_append(heap, &root->runs, fact->user, sizeof *entry, NULL);
    counts->referrers += !entry->kind;
    if (runs_have_expired(runs_unpack(entry), root->time_ms))
        entry->last_applied = uint48_of(fact->run - 1);
    entry->kind = kind;
    entry->last_granted = uint48_of(fact->run);
    entry->granted_ms = uint48_of(root->time_ms);
    return true;
}

static bool apply_applied(struct state *state, const void *data)
{
    const struct run_fact *fact = data;
    struct heap *heap = &state->heap;
    shm_ref kind = index_find(&heap->latest, &state->root->kinds, fact->kind);
    struct packed_list_cursor cursor;
    if (!find(&cursor, &heap->latest, state->root, fact->user, kind))
        return false;
    ((struct run_entry *)packed_list_edit(heap, cursor.place))->last_applied = uint48_of(fact->run);
    return true;
}

static void remove_entry(struct state *state, struct bytes user, shm_ref kind,
                         struct packed_list_place place)
{
    kind_edit_counts(&state->heap, kind)->referrers--;
    packed_list_remove(&state->heap, &state_edit_root(state)->runs, user, place);
}

bool runs_erase_first(struct state *state, struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &state->heap.latest, &state->root->runs, user);
    const struct run_entry *entry = packed_list_next(&cursor);
    if (entry)
        remove_entry(state, user, entry->kind, cursor.place);
    return entry != NULL;
}

/* `run` is the last that was granted. */
static bool apply_forgotten(struct state *state, const void *data)
{
    const struct run_fact *fact = data;
    struct heap *heap = &state->heap;
    shm_ref kind = index_find(&heap->latest, &state->root->kinds, fact->kind);
    struct packed_list_cursor cursor;
    const struct run_entry *entry = find(&cursor, &heap->latest, state->root, fact->user, kind);
    if (!entry || uint48_value(entry->last_granted) != fact->run)
        return false;
    remove_entry(state, fact->user, kind, cursor.place);
    return true;
}

static const struct fact_field run_fields[] = {
    FACT_NAME(struct run_fact, user),
    FACT_NAME(struct run_fact, kind),
    FACT_NUMBER(struct run_fact, run, 1, UINT48_MAX),
};

const struct fact_type run_granted = {
    .code = 0x25,
    FIELDS(run_fields),
    .apply = apply_granted,
};
const struct fact_type run_applied = {
    .code = 0x26,
    FIELDS(run_fields),
    .apply = apply_applied,
};
const struct fact_type runs_forgotten = {
    .code = 0x27,
    FIELDS(run_fields),
    .apply = apply_forgotten,
};

struct runs_check {
    int64_t last_run;
    struct kind_counts *found;
};

static int64_t check_entry(struct audit *audit, const void *data, void *context)
{
    const struct runs_check *check = context;
    const struct run_entry *entry = data;
    int64_t granted = uint48_value(entry->last_granted);
    const struct kind *kind = audit_peek(audit, entry->kind, sizeof *kind);
    if (kind && kind->serial < KINDS_MAX)
        check->found[kind->serial].referrers++;
    audit_that(audit, uint48_value(entry->last_applied) <= granted && granted <= check->last_run,
               "a reconcile has a ticket that was never given");
    return UNSET;
}

void runs_check(struct audit *audit, const struct root *root, struct kind_counts *found)
{
    packed_list_check(audit, &root->runs, check_entry, &(struct runs_check){root->last_run, found});
}
