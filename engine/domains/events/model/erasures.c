#include "engine/domains/events/model/erasures.h"

#include "engine/checkpoint/saver.h"
#include "engine/core/writer.h"
#include "engine/domains/events/model/topics.h"

#include <glib.h>

#define DIGEST_SIZE 64

void erasures_init(struct erasures *erasures)
{
    erasures->users.name_offset = sizeof(struct erasure);
    erasures->round_ends_ms = UNSET;
}

const struct erasures *erasures_peek(const struct state *state)
{
    return &((const struct topics *)heap_peek(&state->heap, state->root->topics))->erasures;
}

static struct topics *edit_topics(struct state *state)
{
    return heap_edit(&state->heap, state->root->topics);
}

bool erasures_hide(struct view *view, const struct erasures *erasures, struct bytes user,
                   uint32_t topic, uint64_t number)
{
    shm_ref ref = erasures->users.count > 0 ? index_find(view, &erasures->users, user) : 0;
    if (!ref)
        return false;
    struct erasure copy;
    const struct erasure *erasure = view_fetch(view, ref, sizeof copy, &copy);
    bool is_ripe = erasure->round <= erasures_ripe_round(erasures);
    return (int64_t)number <= (is_ripe ? erasure->after : erasure->before)[topic];
}

bool erasures_purge(struct state *state, int64_t round, struct bytes user, uint32_t topic,
                    uint64_t number)
{
    shm_ref ref = index_find(&state->heap.latest, &erasures_peek(state)->users, user);
    const struct erasure *erasure = heap_peek(&state->heap, ref);
    return ref && erasure->round <= round && (int64_t)number <= erasure->after[topic];
}

struct search {
    const struct heap *heap;
    int64_t round;
    shm_ref found;
};

static void find_purged(shm_ref ref, void *context)
{
    struct search *search = context;
    if (((const struct erasure *)heap_peek(search->heap, ref))->round <= search->round)
        search->found = ref;
}

bool erasures_forget_next(struct state *state, int64_t round, uint32_t *cursor)
{
    struct heap *heap = &state->heap;
    struct search search = {heap, round};
    uint32_t next =
        index_scan(&heap->latest, &erasures_peek(state)->users, *cursor, find_purged, &search);
    if (!search.found) {
        *cursor = next;
        return false;
    }
    index_remove(heap, &edit_topics(state)->erasures.users,
                 text_at(heap_peek(heap, search.found), sizeof(struct erasure)), search.found);
    heap_free(heap, search.found);
    return true;
}

static void count_unripe(struct erasures *erasures, const struct erasure *erasure, int change)
{
    if (erasure->round > erasures_ripe_round(erasures))
        erasures->unripe[erasure->round & 1] += (uint32_t)change;
}

static bool announce_to_tenant(struct state *state, const struct user_erased *fact)
{
    struct topics *topics = edit_topics(state);
    shm_ref ref = index_find(&state->heap.latest, &topics->erasures.users, fact->user);
    if (!ref)
        return false;
    topics_announce_owned(state, fact->tenant);
    ((struct erasure *)heap_edit(&state->heap, ref))->after[TOPIC_COUPON] =
        (int64_t)topics->streams[TOPIC_COUPON].newest;
    return true;
}

static bool apply_erased(struct state *state, const void *data)
{
    const struct user_erased *fact = data;
    if (fact->tenant.data)
        return announce_to_tenant(state, fact);
    struct topics *topics = edit_topics(state);
    struct erasures *erasures = &topics->erasures;
    bool added;
    struct erasure *erasure = index_upsert(&state->heap, &erasures->users, fact->user, &added);
    if (!added)
        count_unripe(erasures, erasure, -1);
    erasure->round = erasures->round;
    count_unripe(erasures, erasure, 1);
    if (erasures->round_ends_ms == UNSET)
        erasures->round_ends_ms = time_after(state->root->time_ms, ERASURE_ROUND_MS);
    for (enum topic topic = 0; topic < TOPICS; topic++) {
        erasure->before[topic] = (int64_t)topics->streams[topic].newest;
        if (topic != TOPIC_CHANGE || topics_has_mirror(topics))
            topics_announce(state, topic);
        erasure->after[topic] = (int64_t)topics->streams[topic].newest;
    }
    return true;
}

static const char *event_type(const void *fact)
{
    (void)fact;
    return "user.erased";
}

static void reply_erased(struct reply *reply, const void *data, int64_t time_ms)
{
    (void)time_ms;
    const struct user_erased *fact = data;
    reply_map(reply, 2);
    reply_field_text(reply, "user", fact->user);
    reply_field_text(reply, "sha256", fact->digest);
}

static const struct event_form erased_event = {
    .type = event_type,
    .reply_record = reply_erased,
    EVENT_PERSONAL(offsetof(struct user_erased, user)),
};

static const struct fact_field erased_fields[] = {
    FACT_NAME(struct user_erased, user),
    {FACT_FIELD_TEXT, offsetof(struct user_erased, digest), 0, DIGEST_SIZE},
    FACT_OPTIONAL_NAME(struct user_erased, tenant),
};

const struct fact_type user_erased = {
    .code = 0x70,
    FIELDS(erased_fields),
    .apply = apply_erased,
    .event = &erased_event,
};

static hotshelf_status emit_erased(struct call *call, struct bytes user, struct bytes tenant)
{
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)user.data, user.size);
    return writer_emit(call, HEAP_AMEND, &user_erased,
                       &(struct user_erased){user, bytes_of(digest), tenant});
}

hotshelf_status erasures_announce(struct call *call, struct bytes user)
{
    return emit_erased(call, user, (struct bytes){0});
}

hotshelf_status erasures_tell_tenant(struct call *call, struct bytes user, struct bytes tenant)
{
    struct view *view = call->view;
    const struct topics *topics = view_peek(view, call->root->topics);
    const struct erasure *erasure =
        view_peek(view, index_find(view, &topics->erasures.users, user));
    struct event_owner owner = owners_find(view, &topics->owners, tenant);
    bool is_told =
        (int64_t)owner_number_of(view, &owner, owner.count) > erasure->before[TOPIC_COUPON];
    return is_told ? HOTSHELF_OK : emit_erased(call, user, tenant);
}

static bool apply_round_ended(struct state *state, const void *data)
{
    struct erasures *erasures = &edit_topics(state)->erasures;
    if (((const struct erasure_round_ended *)data)->round != erasures->round)
        return false;
    bool has_unripe = erasures->unripe[erasures->round & 1] > 0;
    erasures->unripe[++erasures->round & 1] = 0;
    erasures->round_ends_ms =
        has_unripe ? time_after(erasures->round_ends_ms, ERASURE_ROUND_MS) : UNSET;
    return true;
}

static const struct fact_field round_fields[] = {
    FACT_NUMBER(struct erasure_round_ended, round, 0, INT32_MAX - 1),
};

const struct fact_type erasure_round_ended = {
    .code = 0x71,
    FIELDS(round_fields),
    .apply = apply_round_ended,
};

void erasures_rewound(struct state *state)
{
    int64_t latest_ms = time_after(state->root->time_ms, ERASURE_ROUND_MS);
    int64_t ends_ms = erasures_peek(state)->round_ends_ms;
    if (ends_ms != UNSET && ends_ms > latest_ms)
        edit_topics(state)->erasures.round_ends_ms = latest_ms;
}

/* Checkpoints */

struct erasures_begun {
    int64_t round, round_ends_ms;
};

static bool load_begun(struct loader *loader, const void *data)
{
    const struct erasures_begun *record = data;
    struct erasures *erasures = &edit_topics(loader->state)->erasures;
    erasures->round = record->round;
    erasures->round_ends_ms = record->round_ends_ms;
    return loader->owed == 0 && erasures->users.count == 0;
}

static const struct fact_field begun_fields[] = {
    FACT_NUMBER(struct erasures_begun, round, 0, INT32_MAX),
    FACT_OPTIONAL(struct erasures_begun, round_ends_ms, 0, TIME_MAX_MS),
};

const struct fact_type erasures_begun = {
    .code = 0xe6,
    FIELDS(begun_fields),
    .load = load_begun,
};

struct erasure_kept {
    struct bytes user;
    struct erasure erasure;
};

static bool load_erasure(struct loader *loader, const void *data)
{
    const struct erasure_kept *record = data;
    struct erasures *erasures = &edit_topics(loader->state)->erasures;
    if (loader->owed > 0 || record->erasure.round > erasures->round)
        return false;
    bool added;
    struct erasure *erasure =
        index_upsert(&loader->state->heap, &erasures->users, record->user, &added);
    *erasure = record->erasure;
    if (erasure->before[TOPIC_CHANGE] == UNSET || erasure->after[TOPIC_CHANGE] == UNSET)
        erasure->before[TOPIC_CHANGE] = erasure->after[TOPIC_CHANGE] = 0;
    count_unripe(erasures, &record->erasure, 1);
    return added;
}

#define NUMBER_FIELDS(topic)                                                                       \
    FACT_NUMBER(struct erasure_kept, erasure.before[topic], 0, INT64_MAX - 1),                     \
        FACT_NUMBER(struct erasure_kept, erasure.after[topic], 1, INT64_MAX - 1)

static const struct fact_field kept_fields[] = {
    FACT_NAME(struct erasure_kept, user),
    FACT_NUMBER(struct erasure_kept, erasure.round, 0, INT32_MAX),
    NUMBER_FIELDS(TOPIC_TODO),
    NUMBER_FIELDS(TOPIC_COUPON),
    NUMBER_FIELDS(TOPIC_BOARD),
    FACT_OPTIONAL(struct erasure_kept, erasure.before[TOPIC_CHANGE], 0, INT64_MAX - 1),
    FACT_OPTIONAL(struct erasure_kept, erasure.after[TOPIC_CHANGE], 0, INT64_MAX - 1),
};

const struct fact_type erasure_kept = {
    .code = 0xe7,
    FIELDS(kept_fields),
    .load = load_erasure,
};

static void save_erasure(struct saver *saver, shm_ref ref, shm_ref round)
{
    const struct erasure *erasure = saver_peek(saver, ref);
    if (!saver->digests || erasure->round > erasures_ripe_round(&(struct erasures){.round = round}))
        saver_put(saver, &erasure_kept,
                  &(struct erasure_kept){text_at(erasure, sizeof *erasure), *erasure});
}

void erasures_save(struct saver *saver, const struct erasures *erasures)
{
    if (erasures->round == 0 && erasures->users.count == 0)
        return;
    saver_put(saver, &erasures_begun,
              &(struct erasures_begun){erasures->round, erasures->round_ends_ms});
    saver_index(saver, &erasures->users, save_erasure, (shm_ref)erasures->round);
}

static void check_erasure(struct audit *audit, shm_ref ref, void *context)
{
    const struct erasure *erasure = text_claim(audit, ref, sizeof *erasure);
    if (erasure)
        count_unripe(context, erasure, -1);
}

void erasures_check(struct audit *audit, const struct erasures *erasures)
{
    struct erasures left = *erasures;
    index_check(audit, &erasures->users, check_erasure, &left);
    audit_that(audit, left.unripe[0] == 0 && left.unripe[1] == 0, "erasures are miscounted");
}
