#include "engine/sharding/sharding.h"

#include "engine/command/command.h"

#include <inttypes.h>

#define CLOCKS_APART_MAX_MS (60 * SECOND_MS)

struct sharding *sharding_of(struct state *state)
{
    if (!state->sharding) {
        state->sharding = g_new0(struct sharding, 1);
        state->sharding->add_change = change_log_add;
        state->sharding->gathering = g_hash_table_new(NULL, NULL);
        state->sharding->recounted = g_hash_table_new(NULL, NULL);
        state->sharding->needs = g_hash_table_new(NULL, NULL);
    }
    return state->sharding;
}

void sharding_destroy(struct state *state)
{
    struct sharding *sharding = state->sharding;
    if (!sharding)
        return;
    change_log_end(&sharding->news);
    change_log_end(&sharding->reports);
    g_hash_table_unref(sharding->gathering);
    g_hash_table_unref(sharding->recounted);
    g_hash_table_unref(sharding->needs);
    g_clear_pointer(&sharding->listed, g_hash_table_unref);
    g_clear_pointer(&state->sharding, g_free);
}

bool sharding_has_no_data(const struct state *state)
{
    const struct root *root = state->root;
    size_t count = root->kinds.count + root->coupons.count + root->sources.count;
    for (size_t domain = 1; domain <= DOMAINS; domain++) {
        const struct sharded_form *form = sharded_form_of(domain);
        const struct index *indexes[KEY_INDEXES_MAX];
        for (size_t i = form ? form->key_indexes(state, indexes) : 0; i-- > 0;)
            count += indexes[i]->count;
    }
    return count == 0 && !root->all_kinds_paused;
}

/* Waits are looked at when a batch is published. */
static void have_batch(struct heap *heap)
{
    if (!heap_is_loading(heap) && !heap_touched(heap))
        heap_touch(heap);
}

void sharding_wake_stalled(struct state *state)
{
    state->stall_wakes++;
}

void sharding_wake_couriers(struct state *state)
{
    state->courier_wakes++;
    have_batch(&state->heap);
}

int64_t sharding_next_version(struct state *state)
{
    struct shard_state *shard = heap_edit(&state->heap, state->root->shard);
    return shard->catalog_heard = shard->catalog_newest = ++shard->catalog_version;
}

void sharding_note_news(struct state *state, struct change change)
{
    if (state->sharding && state->sharding->add_change(&state->sharding->news, change))
        sharding_wake_couriers(state);
}

void sharding_note_report(struct state *state, struct change change, bool is_urgent)
{
    struct sharding *sharding = state->sharding;
    if (!sharding)
        return;
    sharding->add_change(&sharding->reports, change);
    if (is_urgent && !sharding->must_report) {
        sharding->must_report = true;
        sharding_wake_couriers(state);
    }
}

static GBytes *listed_name(enum domain_number domain, struct bytes name)
{
    char *text = g_malloc(1 + name.size);
    text[0] = (char)domain;
    bytes_copy(text + 1, name);
    return g_bytes_new_take(text, 1 + name.size);
}

void sharding_note_listed(struct state *state, enum domain_number domain, struct bytes name)
{
    if (sharding_of(state)->listed)
        g_hash_table_add(state->sharding->listed, listed_name(domain, name));
}

bool sharding_was_listed(struct state *state, enum domain_number domain, struct bytes name)
{
    g_autoptr(GBytes) key = listed_name(domain, name);
    return g_hash_table_contains(sharding_of(state)->listed, key);
}

hotshelf_status sharding_catch_up_with(struct call *call, int64_t time_ms)
{
    if (time_ms <= call->now_ms)
        return HOTSHELF_OK;
    if (time_ms - call->now_ms > CLOCKS_APART_MAX_MS && !call->root->manual_clock)
        return REFUSE(call, HOTSHELF_CONFLICT, "the other shard's clock is %" PRId64 " s ahead",
                      (time_ms - call->now_ms) / SECOND_MS);
    call->now_ms = time_ms;
    return writer_step(call, HEAP_FREE);
}

hotshelf_status sharding_stall_for_move(struct call *call)
{
    REFUSE(call, HOTSHELF_TRYAGAIN, "%s has to wait until slots have finished moving",
           call->request->command->name);
    return writer_stall(call, STALL_FOR_OTHER);
}
