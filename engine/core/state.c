#include "engine/core/state.h"

#include "engine/core/domain.h"
#include "engine/core/probe.h"
#include "engine/values/tzdata.h"
#include "shm/containers/lazy_free.h"
#include "shm/heap/heap_transfer.h"

#include <errno.h>

static bool is_listed_as_event(const struct fact_type *type)
{
    const struct fact_type *const *listed = event_facts;
    while (*listed && *listed != type)
        listed++;
    return *listed;
}

/* A clash of codes must stop every start, since recovery could not tell the two facts apart. */
static void index_facts(struct state *state)
{
    memset(state->fact_types, 0, sizeof state->fact_types);
    for (size_t i = 0; i < DOMAINS; i++) {
        for (size_t j = 0; j < state_domains[i]->fact_count; j++) {
            const struct fact_type *type = state_domains[i]->facts[j];
            INVARIANT(type->code > 0 && type->code < FACT_CODES && !state->fact_types[type->code]);
            INVARIANT(!type->event == !is_listed_as_event(type));
            state->fact_types[type->code] = type;
        }
    }
}

static void init_private(struct state *state, const struct state_options *options)
{
    index_facts(state);
    state->long_wallets = NULL;
    state->watched_keys = NULL;
    state->sharding = NULL;
    state->note_fact = NULL;
    state->implied_log_bytes = 0;
    state->zones = (struct zones){.load = tzdata_load};
    state->defrag = (struct defrag){0};
    state->events_kept = options->events_kept;
}

int state_create(struct state *state, const struct state_options *options, struct failure *failure)
{
    struct heap *heap = &state->heap;
    init_private(state, options);
    size_t most = options->is_growable ? segment_size_limit() : options->memory_bytes;
    int error = heap_create_growable(heap, options->memory_bytes, most, STATE_LAYOUT,
                                     options->is_to_be_kept, failure);
    if (error)
        return error;
    struct root *root = heap_alloc(heap, sizeof *root, &heap->segment.header->root);
    root->manual_clock = options->manual_clock;
    state->root = root;
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->init)
            state_domains[i]->init(state);
    return 0;
}

void state_hand_over(struct state *state, const struct state_options *options,
                     struct handover *handover)
{
    struct heap *heap = &state->heap;
    if (handover->is_successor)
        init_private(state, options);
    heap_hand_over(heap, handover);
    HANDOVER(handover, state->implied_log_bytes);
    if (!handover->error)
        state->root = heap_peek(heap, heap->segment.header->root);
}

void state_forget(struct state *state, uint64_t since)
{
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->forget)
            state_domains[i]->forget(state, since);
}

void state_destroy(struct state *state)
{
    state_forget(state, 0);
    defrag_destroy(&state->defrag);
    zones_destroy(&state->zones);
    heap_destroy(&state->heap);
}

static void walk_domains(struct defrag_walk *walk, void *state)
{
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->defrag)
            state_domains[i]->defrag(walk, state);
}

bool state_defrag(struct state *state, size_t work, bool follows)
{
    return defrag_slice(&state->defrag, &state->heap, work, follows, walk_domains, state);
}

const struct fact_type *state_fact_type(uint8_t code)
{
    for (size_t i = 0; i < DOMAINS; i++)
        for (size_t j = 0; j < state_domains[i]->fact_count; j++)
            if (state_domains[i]->facts[j]->code == code)
                return state_domains[i]->facts[j];
    return NULL;
}

struct stored {
    const struct fact_type *type;
    struct bytes after;
    alignas(8) char fact[FACT_STRUCT_MAX];
};

static int decode(const struct state *state, struct bytes facts, struct stored *stored)
{
    *stored = (struct stored){state->fact_types[(uint8_t)facts.data[0]], facts};
    return stored->type ? fact_decode(stored->type, &stored->after, stored->fact) : -ENOTSUP;
}

static int apply_group(struct state *state, const struct stored *group, size_t count,
                       struct bytes *facts)
{
    struct probe probes[PROBES_MAX];
    for (size_t i = 0; i < count; i++) {
        probes[i].fact = group[i].fact;
        probe_clear(&probes[i]);
        if (group[i].type->probe)
            group[i].type->probe(&probes[i], &state->heap.latest, state->root);
    }
    probe_run(&state->heap.latest, probes, count);
    for (const struct stored *stored = group; stored < group + count; stored++) {
        int error = heap_reserve(&state->heap, HEAP_REPLAY);
        if (error)
            return error;
        state->applying = (struct bytes){facts->data, facts->size - stored->after.size};
        state->heap.latest.lookups = &probes[stored - group].lookups;
        bool fits = stored->type->apply(state, stored->fact);
        state->heap.latest.lookups = NULL;
        if (!fits)
            return -EBADMSG;
        *facts = stored->after;
        if (heap_is_loading(&state->heap) && (error = lazy_free_some(&state->heap, UINT64_MAX)))
            return error;
    }
    return 0;
}

int state_replay_some(struct state *state, struct bytes *facts)
{
    struct stored group[PROBES_MAX];
    size_t count = 0;
    int damage = 0;
    for (struct bytes rest = *facts;
         count < PROBES_MAX && rest.size > 0 && !(damage = decode(state, rest, &group[count]));)
        rest = group[count++].after;
    int error = apply_group(state, group, count, facts);
    return error ? error : damage;
}

int state_replay(struct state *state, struct bytes *facts)
{
    int error = 0;
    while (!error && facts->size > 0)
        error = state_replay_some(state, facts);
    return error;
}

const char *state_check(struct state *state)
{
    if (lazy_free_some(&state->heap, UINT64_MAX) != 0)
        return "there is no room to free what was dropped in";
    struct audit audit;
    audit_begin(&audit, &state->heap);
    audit_claim(&audit, state->heap.segment.header->root, sizeof(struct root));
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->check)
            state_domains[i]->check(&audit, state->root);
    return audit_end(&audit);
}
