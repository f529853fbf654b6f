#include "engine/domains/todo/model/kind.h"

#include "engine/domains/todo/model/todo_rows.h"
#include "engine/sharding/sharding.h"

#define POLICIES_FREED_MAX 16 /* by one definition, which adds at most one */

void kinds_init(struct root *root)
{
    root->kinds.name_offset = sizeof(struct kind);
    root->kinds_by_name =
        (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = sizeof(struct kind)};
}

hotshelf_status kind_require(struct call *call, struct bytes name, shm_ref *ref)
{
    *ref = index_find(call->view, &call->root->kinds, name);
    if (*ref && !kind_is_dropped(call->view, call->root, *ref))
        return HOTSHELF_OK;
    if (bytes_equal(name, EVERY_KIND))
        return REFUSE(call, HOTSHELF_INVALID, "'*' stands for every kind, and cannot be one");
    return REFUSE(call, HOTSHELF_NOT_FOUND, "there is no kind %s", QUOTE(name));
}

struct kind_policy kind_policy_at(struct view *view, shm_ref kind, int64_t due_ms)
{
    struct kind_policy policy = {.before = kind}; /* a kind starts with its current policy */
    do {
        struct kind_policy copy;
        policy = *(const struct kind_policy *)view_fetch(view, policy.before, sizeof copy, &copy);
    } while (due_ms <= policy.since_ms && policy.before);
    return policy;
}

bool kind_is_same_identifier(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if ((a.data[i] ^ b.data[i]) & ~KIND_CASE_BIT)
            return false;
    return true;
}

bool kind_list_has(struct view *view, shm_ref list, struct bytes name)
{
    struct text_copy copy;
    struct bytes names = text_fetch(view, list, &copy);
    for (struct bytes listed; next_in_commas(&names, &listed);)
        if (kind_is_same_identifier(listed, name))
            return true;
    return !list;
}

static struct kind *add_kind(struct heap *heap, struct root *root, struct bytes name)
{
    shm_ref ref;
    _Static_assert(sizeof(struct kind) + TEXT_PREFIX + SHM_NAME_MAX <= SLAB_PINNED_SIZE, "it fits");
    struct kind *kind = heap_alloc_pinned(heap, &ref);
    text_store(kind, sizeof *kind, name);
    kind->serial = root->kinds.count;
    kind->dropped_ms = UNSET;
    heap_alloc(heap, sizeof(struct kind_counts), &kind->counts);
    index_insert(heap, &root->kinds, name, ref);
    tree_insert(heap, &root->kinds_by_name, &(struct tree_key){.name = name}, ref);
    return kind;
}

/* Frees earlier policies that govern only deadlines before `due_ms`. */
static void free_old_policies(struct heap *heap, shm_ref kind, int64_t due_ms)
{
    shm_ref last = kind; /* a kind starts with its current policy */
    const struct kind_policy *policy = heap_peek(heap, last);
    while (policy->before && due_ms <= policy->since_ms)
        policy = heap_peek(heap, last = policy->before);
    for (uint32_t freed = 0; policy->before && freed < POLICIES_FREED_MAX; freed++) {
        shm_ref old = policy->before;
        ((struct kind_policy *)heap_edit(heap, last))->before =
            ((const struct kind_policy *)heap_peek(heap, old))->before;
        heap_free(heap, old);
    }
}

static int64_t first_due_ms(struct state *state)
{
    return deadline_index_at(&state->heap.latest, &state->root->todos.deadlines, 0).time;
}

static void set_policy(struct state *state, struct kind_policy *policy,
                       const struct kind_defined *fact)
{
    const struct root *root = state->root;
    if (policy->on_expire == fact->on_expire && policy->keep_ms == fact->keep_ms)
        return;
    if (first_due_ms(state) <= root->time_ms) {
        struct kind_policy old = *policy;
        *(struct kind_policy *)heap_alloc(&state->heap, sizeof old, &policy->before) = old;
        policy->since_ms = root->time_ms;
    }
    policy->on_expire = (uint32_t)fact->on_expire;
    policy->keep_ms = fact->keep_ms;
}

struct kind_defined kind_describe(const struct view *view, shm_ref ref)
{
    const struct kind *kind = view_peek(view, ref);
    return (struct kind_defined){.kind = text_at(kind, sizeof *kind),
                                 .blocks = text_peek_in(view, kind->blocks),
                                 .nodes = text_peek_in(view, kind->nodes),
                                 .level = kind->level,
                                 .ttl_ms = kind->ttl_ms,
                                 .on_expire = kind->policy.on_expire,
                                 .priority = kind->priority,
                                 .keep_ms = kind->policy.keep_ms,
                                 .sync = kind->sync,
                                 .rate = kind->rate,
                                 .quiet_ms = kind->quiet_ms,
                                 .settle_ms = kind->settle_ms};
}

/* Tells mirrors, and the other shards. A shard that has paused a kind by itself reports that. */
static void note_change(struct state *state, struct bytes name)
{
    kind_note_change(state, name);
    struct change change = {DOMAIN_TODO, .name = name};
    if (shard_owns_catalog(state)) {
        sharding_next_version(state);
        sharding_note_news(state, change);
    } else {
        sharding_note_report(state, change, true);
    }
    changes_note_catalog(state);
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct kind_defined *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = index_find(&heap->latest, &state->root->kinds, fact->kind);
    if (ref && kind_is_dropped(&heap->latest, state->root, ref))
        return false;
    if (ref)
        free_old_policies(heap, ref, first_due_ms(state));
    struct kind *kind =
        ref ? heap_edit(heap, ref) : add_kind(heap, state_edit_root(state), fact->kind);
    set_policy(state, &kind->policy, fact);
    kind->ttl_ms = fact->ttl_ms;
    kind->quiet_ms = fact->quiet_ms;
    kind->rate = fact->rate;
    kind->settle_ms = fact->settle_ms;
    kind->priority = (int32_t)fact->priority;
    kind->level = (uint8_t)fact->level;
    kind->sync = (uint8_t)fact->sync;
    text_replace(heap, &kind->blocks, fact->blocks);
    text_replace(heap, &kind->nodes, fact->nodes);
    note_change(state, fact->kind);
    if (!ref && shard_owns_catalog(state))
        ((struct kind_counts *)heap_edit(heap, kind->counts))->born =
            shard_of(state)->catalog_version;
    return true;
}

static const struct fact_field defined_fields[] = {KIND_DEFINED_FIELDS};

const struct fact_type kind_defined = {
    .code = 0x20,
    FIELDS(defined_fields),
    .apply = apply_defined,
};

static bool apply_paused(struct state *state, const void *data)
{
    const struct kind_paused *fact = data;
    if (bytes_equal(fact->kind, EVERY_KIND)) {
        state_edit_root(state)->all_kinds_paused = (uint16_t)fact->paused;
        note_change(state, fact->kind);
        return true;
    }
    shm_ref ref = index_find(&state->heap.latest, &state->root->kinds, fact->kind);
    if (!ref)
        return false;
    ((struct kind *)heap_edit(&state->heap, ref))->paused = (uint8_t)fact->paused;
    note_change(state, fact->kind);
    return true;
}

static const struct fact_field paused_fields[] = {
    FACT_NAME(struct kind_paused, kind),
    FACT_NUMBER(struct kind_paused, paused, 0, KIND_PAUSED | KIND_GATE_PAUSED),
};

const struct fact_type kind_paused = {
    .code = 0x23,
    FIELDS(paused_fields),
    .apply = apply_paused,
};

static bool apply_adopted(struct state *state, const void *data)
{
    const struct kind_adopted *fact = data;
    shm_ref ref = index_find(&state->heap.latest, &state->root->kinds, fact->kind);
    if (!ref)
        return false;
    struct kind_counts *counts = kind_edit_counts(&state->heap, ref);
    counts->born = fact->born;
    counts->catalog_paused = fact->catalog_paused;
    return true;
}

static const struct fact_field adopted_fields[] = {
    FACT_NAME(struct kind_adopted, kind),
    FACT_NUMBER(struct kind_adopted, born, BORN_ORPHANED, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct kind_adopted, catalog_paused, 0, KIND_PAUSED | KIND_GATE_PAUSED),
};

const struct fact_type kind_adopted = {0x2b, FIELDS(adopted_fields), apply_adopted};

static bool apply_dropped(struct state *state, const void *data)
{
    const struct kind_dropped *fact = data;
    shm_ref ref = index_find(&state->heap.latest, &state->root->kinds, fact->kind);
    if (!ref || kind_is_dropped(&state->heap.latest, state->root, ref))
        return false;
    ((struct kind *)heap_edit(&state->heap, ref))->dropped_ms = fact->dropped_ms;
    state_edit_root(state)->dropped_kinds++;
    note_change(state, fact->kind);
    return true;
}

static const struct fact_field dropped_fields[] = {
    FACT_NAME(struct kind_dropped, kind),
    FACT_NUMBER(struct kind_dropped, dropped_ms, 0, TIME_MAX_MS),
};

const struct fact_type kind_dropped = {
    .code = 0x28,
    FIELDS(dropped_fields),
    .apply = apply_dropped,
};

/* This looks at every kind, and a follower may do so for 32 facts without a pause. */
static void pass_serial_on(struct heap *heap, const struct root *root, uint32_t serial)
{
    struct tree_entry entries[256];
    for (uint32_t rank = 0; rank < root->kinds_by_name.count; rank += COUNT_OF(entries)) {
        uint32_t count =
            tree_range(&heap->latest, &root->kinds_by_name, rank, COUNT_OF(entries), entries);
        for (const struct tree_entry *entry = entries; entry < entries + count; entry++)
            if (((const struct kind *)heap_peek(heap, entry->item))->serial == root->kinds.count)
                ((struct kind *)heap_edit(heap, entry->item))->serial = serial;
    }
}

static void remove_kind(struct heap *heap, struct root *root, shm_ref ref, struct bytes name)
{
    struct kind *kind = heap_edit(heap, ref);
    tree_remove(heap, &root->kinds_by_name, &(struct tree_key){.name = name}, ref);
    index_remove(heap, &root->kinds, name, ref);
    root->dropped_kinds--;
    pass_serial_on(heap, root, kind->serial);
    text_replace(heap, &kind->blocks, (struct bytes){0});
    text_replace(heap, &kind->nodes, (struct bytes){0});
    heap_free(heap, kind->counts);
    heap_free(heap, ref);
}

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct kind_forgotten *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = index_find(&heap->latest, &state->root->kinds, fact->kind);
    if (!ref || !kind_is_dropped(&heap->latest, state->root, ref) ||
        kind_peek_counts(heap, ref)->referrers > 0)
        return false;
    if (((const struct kind *)heap_peek(heap, ref))->policy.before)
        free_old_policies(heap, ref, UNSET);
    else
        remove_kind(heap, state_edit_root(state), ref, fact->kind);
    return true;
}

static const struct fact_field forgotten_fields[] = {FACT_NAME(struct kind_forgotten, kind)};

const struct fact_type kind_forgotten = {
    .code = 0x29,
    FIELDS(forgotten_fields),
    .apply = apply_forgotten,
    .effort = UINT8_MAX,
};

struct kinds_check {
    const struct root *root;
    const struct kind_counts *found;
    uint32_t dropped;
};

static void check_kind(struct audit *audit, shm_ref ref, void *context)
{
    struct kinds_check *check = context;
    const struct kind *kind = text_claim(audit, ref, sizeof *kind);
    if (!kind)
        return;
    if (kind->blocks)
        text_claim(audit, kind->blocks, 0);
    if (kind->nodes)
        text_claim(audit, kind->nodes, 0);
    for (const struct kind_policy *policy = &kind->policy; policy && policy->before;)
        policy = audit_claim(audit, policy->before, sizeof *policy);
    const struct kind_counts *counts = audit_claim(audit, kind->counts, sizeof *counts);
    check->dropped += kind->dropped_ms != UNSET;
    if (!counts || !audit_that(audit, kind->serial < MIN(check->root->kinds.count, KINDS_MAX),
                               "the kinds' serials have a gap"))
        return;
    const struct kind_counts *found = &check->found[kind->serial];
    audit_that(audit, counts->open == found->open && counts->referrers == found->referrers,
               "a kind miscounts its todos");
}

void kinds_check(struct audit *audit, const struct root *root, struct kind_counts *found)
{
    struct kinds_check check = {root, found};
    index_check(audit, &root->kinds, check_kind, &check);
    tree_check(audit, &root->kinds_by_name);
    audit_that(audit, root->kinds_by_name.count == root->kinds.count, "a kind is not listed");
    audit_that(audit, check.dropped == root->dropped_kinds, "the dropped kinds are miscounted");
}
