#include "engine/runtime/offline.h"

#include "engine/checkpoint/saver.h"
#include "engine/command/command.h"
#include "engine/domains/events/model/topics.h"

#include <errno.h>
#include <stdlib.h>

struct offline {
    struct state state;
};

static int keep_if_loaded(struct offline **result, struct offline *offline, int error)
{
    if (error)
        free(offline);
    else
        *result = offline;
    return error;
}

int offline_load(struct offline **result, const struct state_options *options, struct files *files,
                 struct restored *restored, struct failure *failure)
{
    struct offline *offline = malloc(sizeof *offline);
    if (!offline)
        return fail_errno(failure, -ENOMEM, "cannot load the data");
    int error = restore(&offline->state, options, files, restored, failure);
    return keep_if_loaded(result, offline, error);
}

int offline_load_live(struct offline **result, const struct state_options *options,
                      struct files *files, uint64_t last_batch, struct recovery *recovery,
                      struct failure *failure)
{
    struct offline *offline = malloc(sizeof *offline);
    if (!offline)
        return fail_errno(failure, -ENOMEM, "cannot load the data");
    int error = restore_live(&offline->state, options, files, last_batch, recovery, failure);
    return keep_if_loaded(result, offline, error);
}

void offline_free(struct offline *offline)
{
    state_destroy(&offline->state);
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

int offline_digest(const struct offline *offline, uint64_t *digest)
{
    return saver_digest(offline->state.heap.latest, digest);
}

const char *offline_domain_name(size_t position)
{
    return position < DOMAINS ? domain_commands[position]->name : NULL;
}
