#include "engine/runtime/offline.h"

#include "engine/checkpoint/saver.h"
#include "engine/command/command.h"
#include "engine/domains/events/model/visible_events.h"
#include "engine/domains/events/tasks/event_loader.h"
#include "engine/domains/events/tasks/event_recovery.h"

#include <errno.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct offline {
    struct state state;
    struct event_catalog catalog; /* these two are empty for a live directory */
    struct event_recovery events;
};

static int keep_if_loaded(struct offline **result, struct offline *offline, int error)
{
    if (!error) {
        *result = offline;
        return 0;
    }
    event_catalog_free(&offline->catalog);
    free(offline);
    return error;
}

int offline_load(struct offline **result, const struct state_options *options, struct files *files,
                 struct restored *restored, struct failure *failure)
{
    struct offline *offline = calloc(1, sizeof *offline);
    if (!offline)
        return fail_errno(failure, -ENOMEM, "cannot load the data");
    event_recovery_init(&offline->events, files, &offline->catalog, NULL);
    int error = restore(&offline->state, options, files, &offline->events.hooks, restored, failure);
    return keep_if_loaded(result, offline, error);
}

int offline_load_live(struct offline **result, const struct state_options *options,
                      struct files *files, uint64_t last_batch, struct recovery *recovery,
                      struct failure *failure)
{
    struct offline *offline = calloc(1, sizeof *offline);
    if (!offline)
        return fail_errno(failure, -ENOMEM, "cannot load the data");
    int error = restore_live(&offline->state, options, files, last_batch, recovery, failure);
    return keep_if_loaded(result, offline, error);
}

void offline_free(struct offline *offline)
{
    state_destroy(&offline->state);
    event_catalog_free(&offline->catalog);
    free(offline);
}

struct view *offline_view(struct offline *offline)
{
    return &offline->state.heap.latest;
}

int64_t offline_time_ms(const struct offline *offline)
{
    return offline->state.root->time_ms;
}

uint64_t offline_used_bytes(const struct offline *offline)
{
    return heap_used_bytes(&offline->state.heap);
}

uint64_t offline_last_event(struct offline *offline, enum topic topic)
{
    const struct topics *topics = heap_peek(&offline->state.heap, offline->state.root->topics);
    return topics_newest_id(offline_view(offline), topics, topic);
}

struct user_walk {
    const struct heap *heap;
    void (*visit)(struct bytes user, void *context);
    void *context;
};

static void visit_list(shm_ref list, void *context)
{
    const struct user_walk *walk = context;
    walk->visit(packed_list_name(walk->heap, list), walk->context);
}

void offline_visit_users(struct offline *offline, enum offline_users which,
                         void (*visit)(struct bytes user, void *context), void *context)
{
    const struct root *root = offline->state.root;
    const struct packed_lists *lists =
        which == OFFLINE_USERS_WITH_TODOS ? &root->todos : &root->wallets;
    struct user_walk walk = {&offline->state.heap, visit, context};
    uint32_t cursor = 0;
    do
        cursor = index_scan(offline_view(offline), &lists->index, cursor, visit_list, &walk);
    while (cursor != 0);
}

const char *offline_check(struct offline *offline)
{
    return state_check(&offline->state);
}

int offline_check_events(const struct offline *offline, struct failure *failure)
{
    *failure = offline->events.failure;
    return offline->events.error;
}

/* Hashes the latest events, with their owners, wherever they are. */
struct event_digest {
    struct state *state;
    struct event_cache cache;
    struct event_loader loader;
    uint64_t sum;
    int error;
};

/* Returns false on a miss, after which it is to be called again. */
static bool digest_next(struct event_digest *digest, const struct visible_events *visible,
                        uint64_t *after)
{
    uint64_t passed = visible_events_count(visible, *after);
    uint64_t number = passed < visible->total ? visible_events_number(visible, passed + 1) : 0;
    struct bytes hashed = visible->tenant;
    struct stream_cursor cursor;
    if (!visible->is_filtered && number > visible->stream->dropped) {
        stream_open(&cursor, visible->view, visible->stream, number - 1);
        hashed = stream_next(&cursor);
    } else if (!visible->is_filtered && number > 0) {
        hashed = event_cache_event(visible->access, visible->topic, number);
    }
    if (visible->access->miss)
        return false;
    char copy[STREAM_RECORD_MAX];
    if (!visible->is_filtered && number > 0)
        hashed = topics_event_as_shown(digest->state, visible->topic, number, hashed, copy);
    if (number > 0)
        digest->sum +=
            XXH3_64bits_withSeed(hashed.data, hashed.size, number * TOPICS + visible->topic);
    *after = number > 0 ? number : visible->stream->newest;
    return true;
}

static void digest_events(struct event_digest *digest, uint32_t topic, struct bytes tenant)
{
    struct state *state = digest->state;
    struct event_access access;
    struct visible_events visible = visible_events_open(
        &state->heap.latest, &access, heap_peek(&state->heap, state->root->topics), topic, tenant);
    uint64_t newest = visible.stream->newest;
    uint64_t after = MAX(visible.last_gone, newest - MIN(newest, state->events_kept));
    while (after < newest && !digest->error) {
        access = (struct event_access){&digest->cache};
        if (!digest_next(digest, &visible, &after))
            event_loader_run(&digest->loader);
        digest->error = access.miss == EVENT_UNREADABLE ? -EIO : 0;
    }
}

static void digest_owner(shm_ref owner, void *context)
{
    struct event_digest *digest = context;
    digest_events(digest, TOPIC_COUPON,
                  text_at(heap_peek(&digest->state->heap, owner), sizeof(struct event_owner)));
}

int offline_digest(struct offline *offline, uint64_t *digest)
{
    struct state *state = &offline->state;
    struct event_digest events = {state, {&offline->catalog}};
    event_loader_init(&events.loader, &events.cache, offline->events.files);
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        digest_events(&events, topic, (struct bytes){0});
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    uint32_t cursor = 0;
    do
        cursor =
            index_scan(&state->heap.latest, &topics->owners.by_name, cursor, digest_owner, &events);
    while (cursor != 0);
    event_loader_destroy(&events.loader);
    int error = saver_digest(state->heap.latest, digest);
    *digest += events.sum;
    return error ? error : events.error;
}

const char *offline_domain_name(size_t position)
{
    return position < DOMAINS ? domain_commands[position]->name : NULL;
}
