/* Reconciling: TODO.SYNC.BEGIN and TODO.SYNC. */
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/tasks/draft.h"
#include "engine/domains/todo/tasks/todo_private.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const todo_filter_words[] = {"none", "scene", "node", "quiet", NULL};

enum { BEGIN_NODE = TODO_KIND + 1, BEGIN_FORCE };

static const struct param begin_params[] = {
    TODO_KIND_PARAMS,
    [BEGIN_NODE] =
        {.keyword = "NODE",
         .name = "node",
         .type = PARAM_IDENTIFIER,
         .help = "Where in your application the call comes from, to compare with the kind's NODES.",
         .if_omitted = "none, so a kind with NODES skips the run"},
    [BEGIN_FORCE] = {.keyword = "FORCE",
                     .type = PARAM_FLAG,
                     .help = "Ignores the kind's RATE, NODES and QUIET, but not SYNC off."},
};

/* The first filter that stops the run. */
static hotshelf_filter find_filter(struct call *call, shm_ref ref)
{
    const union arg *args = call->request->args;
    const struct heap *heap = &call->writer->state.heap;
    const struct kind *kind = heap_peek(heap, ref);
    const struct kind_counts *counts = heap_peek(heap, kind->counts);
    if (kind->sync == KIND_SYNC_OFF)
        return HOTSHELF_FILTER_SCENE;
    if (args[BEGIN_FORCE].number)
        return HOTSHELF_FILTER_NONE;
    if ((counts->second == call->now_ms / SECOND_MS ? counts->runs_that_second : 0) >= kind->rate)
        return HOTSHELF_FILTER_SCENE;
    if (!kind_list_has(call->view, kind->nodes, args[BEGIN_NODE].text))
        return HOTSHELF_FILTER_NODE;
    int64_t granted_ms = runs_find(call, args[TODO_USER].text, ref).granted_ms;
    int64_t quiet_until_ms = time_after(granted_ms, kind->quiet_ms);
    bool is_quiet =
        quiet_until_ms != UNSET && granted_ms <= call->now_ms && call->now_ms < quiet_until_ms;
    return is_quiet ? HOTSHELF_FILTER_QUIET : HOTSHELF_FILTER_NONE;
}

static hotshelf_status begin(struct call *call)
{
    const union arg *args = call->request->args;
    struct run_fact fact = {args[TODO_USER].text, args[TODO_KIND].text, call->root->last_run + 1};
    shm_ref kind;
    hotshelf_status status = kind_require(call, fact.kind, &kind);
    if (status)
        return status;
    hotshelf_filter filter = find_filter(call, kind);
    todo_private_of(call->writer)->reconciles[filter]++;
    reply_map(call->reply, 3);
    reply_field_integer(call->reply, "run", !filter);
    reply_field_integer(call->reply, "ticket",
                        filter ? UNSET : run_ticket(fact.run, fact.user, fact.kind));
    reply_field_word(call->reply, "skipped", filter ? todo_filter_words[filter] : NULL);
    if (filter)
        return HOTSHELF_OK;
    /* A later run takes no memory, and may be what frees a blocked user. */
    bool is_first = runs_find(call, fact.user, kind).last_granted == 0;
    return writer_emit(call, is_first ? HEAP_GROW : HEAP_FREE, &run_granted, &fact);
}

static void probe_runs(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->runs, probe->request->args[TODO_USER].text);
}

const struct command todo_sync_begin = {
    .name = "TODO.SYNC.BEGIN",
    .opcode = 0x0209,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(begin_params),
    .run = WRITER_ONLY(begin),
    .probe = WRITER_ONLY(probe_runs),
    .help = "Says whether to reconcile a user's todos of a kind now, and gives the ticket.",
    .example = "TODO.SYNC.BEGIN ann invoice",
};

enum { SYNC_TICKET = TODO_KIND + 1, SYNC_COUNT, SYNC_LIST };
enum { COLUMN_REF, COLUMN_DUE, COLUMN_DATA };

static const struct param sync_columns[] = {
    [COLUMN_REF] = {.name = "ref",
                    .type = PARAM_NAME,
                    .help = "Your name for the todo. It may be listed only once."},
    [COLUMN_DUE] = {.name = "due",
                    .type = PARAM_TIME,
                    .or_dash = true,
                    .help = "Its deadline, or - to keep the current one or use the kind's TTL."},
    [COLUMN_DATA] = {.name = "data",
                     .type = PARAM_TEXT,
                     .max = TEXT_MAX,
                     .help = "Its data, of up to 4 KiB, or - to keep the current data."},
};

static const struct param sync_params[] = {
    TODO_KIND_PARAMS,
    [SYNC_TICKET] = {.name = "ticket",
                     .type = PARAM_INTEGER,
                     .max = INT64_MAX,
                     .help = "What TODO.SYNC.BEGIN replied for this user and kind."},
    [SYNC_COUNT] = {.name = "count",
                    .type = PARAM_INTEGER,
                    .max = INT64_MAX,
                    .help = "How many todos follow, each as three values."},
    [SYNC_LIST] = {.name = "todos",
                   .type = PARAM_LIST,
                   COLUMNS(sync_columns),
                   .help =
                       "The todos that should be open. Other open ones of the kind become done.",
                   .if_omitted = "none, so every open todo of the kind becomes done"},
};

/* A todo of the request's list. */
struct desired_todo {
    struct bytes ref;
    uint32_t item;                  /* in the request */
    bool is_matched;                /* a stored todo matches, so it is not to be added */
    int64_t version;                /* of the done todo that it replaces */
    struct packed_list_place place; /* of a stored todo to be removed first */
    struct desired_todo *earlier;   /* the previous one that has such a place */
};

struct sync {
    struct call *call;
    struct run_fact run;
    shm_ref kind;
    int64_t ticket_ms;
    struct desired_todo *all_desired;
    uint32_t count;
    struct desired_todo *last_to_clear;
    uint32_t todos_of_user;
    int64_t added, updated, done, skipped;
};

static int compare_refs(const void *a, const void *b)
{
    return bytes_compare(((const struct desired_todo *)a)->ref,
                         ((const struct desired_todo *)b)->ref);
}

static int compare_items(const void *left, const void *right)
{
    uint32_t a = ((const struct desired_todo *)left)->item;
    uint32_t b = ((const struct desired_todo *)right)->item;
    return (a > b) - (a < b);
}

static hotshelf_status sort_desired(struct sync *sync)
{
    struct desired_todo *all_desired = sync->all_desired;
    for (uint32_t i = 0; i < sync->count; i++)
        all_desired[i] =
            (struct desired_todo){request_item(sync->call->request, i, COLUMN_REF).text, i};
    qsort(all_desired, sync->count, sizeof *all_desired, compare_refs);
    for (uint32_t i = 1; i < sync->count; i++)
        if (bytes_equal(all_desired[i - 1].ref, all_desired[i].ref))
            return REFUSE(sync->call, HOTSHELF_INVALID, "ref %s is given twice",
                          QUOTE(all_desired[i].ref));
    return HOTSHELF_OK;
}

static hotshelf_status use_ticket(struct sync *sync)
{
    struct call *call = sync->call;
    struct run_fact *fact = &sync->run;
    int64_t ticket = call->request->args[SYNC_TICKET].number;
    struct runs runs = runs_find(call, fact->user, sync->kind);
    fact->run = run_of_ticket(ticket, fact->user, fact->kind);
    if (fact->run == 0 ||
        fact->run > (runs.last_granted > 0 ? runs.last_granted : call->root->last_run))
        return REFUSE(call, HOTSHELF_INVALID,
                      "ticket %" PRId64 " was not given for user %s and kind %s", ticket,
                      QUOTE(fact->user), QUOTE(fact->kind));
    if (runs_have_expired(runs, call->now_ms))
        return REFUSE(call, HOTSHELF_STALE, "ticket %" PRId64 " has expired, after %d days", ticket,
                      TICKET_DAYS);
    if (fact->run <= runs.last_applied)
        return REFUSE(call, HOTSHELF_STALE,
                      "ticket %" PRId64 " has expired, or is no newer than the last one applied",
                      ticket);
    sync->ticket_ms = runs_ticket_ms(runs, fact->run);
    return writer_emit(call, HEAP_FREE, &run_applied, fact);
}

static void apply_desired(const struct sync *sync, const struct desired_todo *desired,
                          struct draft *draft)
{
    int64_t due_ms = request_item(sync->call->request, desired->item, COLUMN_DUE).number;
    struct bytes data = request_item(sync->call->request, desired->item, COLUMN_DATA).text;
    if (due_ms != UNSET)
        draft_set_due(draft, sync->call, due_ms);
    if (!bytes_equal(data, BYTES("-")))
        draft->record.data = data;
}

static hotshelf_status emit_desired(struct sync *sync, struct draft *draft, enum todo_cause cause)
{
    hotshelf_status status = draft_emit(draft, sync->call, cause);
    return status ? status : draft_apply_late_deadline(sync->call, draft);
}

static void clear_later(struct sync *sync, struct desired_todo *desired, const struct draft *draft)
{
    desired->place = draft->location.place;
    desired->earlier = sync->last_to_clear;
    sync->last_to_clear = desired;
}

/* Whether a stored todo is for direct calls alone, or may be newer than what the source said. */
static bool is_off_limits(const struct sync *sync, const struct draft *draft)
{
    const struct kind *kind = draft_kind(sync->call, draft);
    const struct todo_fields *fields = &draft->record.fields;
    if (kind->sync == KIND_SYNC_ADD || fields->last_run >= sync->run.run)
        return true;
    return kind->settle_ms != UNSET && fields->stamp != UNSET &&
           sync->ticket_ms - change_stamp_ms(fields->stamp, sync->call->now_ms) < kind->settle_ms;
}

static hotshelf_status reconcile_desired(struct sync *sync, struct draft *draft,
                                         struct desired_todo *desired)
{
    struct call *call = sync->call;
    struct todo_record before = draft->record;
    struct todo_fields *fields = &draft->record.fields;
    if (call->now_ms >= fields->forget_ms) {
        clear_later(sync, desired, draft);
        return HOTSHELF_OK;
    }
    if (fields->state == HOTSHELF_TODO_DONE && !is_off_limits(sync, draft)) {
        desired->version = fields->version;
        clear_later(sync, desired, draft);
        return HOTSHELF_OK;
    }
    desired->is_matched = true;
    /* While the source lists it, it must not be forgotten, or a later run would add it again. */
    if (fields->state != HOTSHELF_TODO_OPEN &&
        (fields->state != HOTSHELF_TODO_DONE || draft_kind(call, draft)->sync == KIND_SYNC_ADD)) {
        sync->skipped++;
        fields->forget_ms = time_after(call->now_ms, draft_kind(call, draft)->policy.keep_ms);
        return draft_emit(draft, call, TODO_RENEWED);
    }
    if (is_off_limits(sync, draft)) {
        sync->skipped++;
        return HOTSHELF_OK;
    }
    apply_desired(sync, desired, draft);
    if (!draft_differs(draft, &before))
        return HOTSHELF_OK;
    sync->updated++;
    hotshelf_status status =
        fields->due_ms == before.fields.due_ms ? HOTSHELF_OK : draft_check_start(draft, call);
    return status ? status : emit_desired(sync, draft, TODO_UPDATED);
}

static hotshelf_status reconcile_undesired(struct sync *sync, struct draft *draft)
{
    if (draft->record.fields.state != HOTSHELF_TODO_OPEN)
        return HOTSHELF_OK;
    if (is_off_limits(sync, draft)) {
        sync->skipped++;
        return HOTSHELF_OK;
    }
    sync->done++;
    draft_finish(draft, sync->call, HOTSHELF_TODO_DONE);
    return draft_emit(draft, sync->call, TODO_DONE);
}

/*
 * Three passes keep the cost linear, as the user's list is never searched. This first one changes
 * todos in place. clear_replaced() removes from the back, which moves none that it has still to
 * remove. add_missing() appends.
 */
static hotshelf_status reconcile_stored(struct sync *sync)
{
    struct call *call = sync->call;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, sync->run.user);
    sync->todos_of_user = cursor.entries;
    hotshelf_status status = HOTSHELF_OK;
    size_t passed = 0;
    for (const struct todo_entry *entry; !status && (entry = packed_list_next(&cursor));) {
        reply_pace(call->reply, passed++);
        if (entry->kind != sync->kind)
            continue;
        struct desired_todo *desired =
            bsearch(&(struct desired_todo){todo_ref(entry)}, sync->all_desired, sync->count,
                    sizeof *desired, compare_refs);
        struct draft draft;
        draft_copy(&draft, call, sync->run.user, &cursor);
        status = draft_catch_up(call, &draft);
        if (!status)
            status = desired ? reconcile_desired(sync, &draft, desired)
                             : reconcile_undesired(sync, &draft);
    }
    return status;
}

static struct draft draft_of(const struct sync *sync, const struct desired_todo *desired,
                             struct packed_list_place place)
{
    return (struct draft){
        {sync->run.user, sync->run.kind, desired->ref, .fields.version = desired->version},
        {sync->kind, place}};
}

static hotshelf_status clear_replaced(struct sync *sync)
{
    hotshelf_status status = HOTSHELF_OK;
    for (const struct desired_todo *desired = sync->last_to_clear; desired && !status;
         desired = desired->earlier) {
        struct draft draft = draft_of(sync, desired, desired->place);
        status = draft_forget(&draft, sync->call);
        sync->todos_of_user--;
    }
    return status;
}

static hotshelf_status add_missing(struct sync *sync)
{
    qsort(sync->all_desired, sync->count, sizeof *sync->all_desired, compare_items);
    hotshelf_status status = HOTSHELF_OK;
    for (const struct desired_todo *desired = sync->all_desired;
         desired < sync->all_desired + sync->count && !status; desired++) {
        if (desired->is_matched)
            continue;
        struct draft draft = draft_of(sync, desired, (struct packed_list_place){0});
        draft_open(&draft, sync->call, UNSET);
        apply_desired(sync, desired, &draft);
        sync->added++;
        if (!(status = draft_check_timed(&draft, sync->call)) &&
            !(status = draft_check_room(&draft, sync->call, sync->todos_of_user++)))
            status = emit_desired(sync, &draft, TODO_ADDED);
    }
    return status;
}

static hotshelf_status reconcile(struct call *call)
{
    const union arg *args = call->request->args;
    struct sync sync = {.call = call,
                        .run = {args[TODO_USER].text, args[TODO_KIND].text},
                        .count = call->request->item_count};
    if (args[SYNC_COUNT].number != sync.count)
        return REFUSE(call, HOTSHELF_INVALID, "count is %" PRId64 ", but the list has %u todos",
                      args[SYNC_COUNT].number, sync.count);
    hotshelf_status status = kind_require(call, sync.run.kind, &sync.kind);
    if (status)
        return status;
    sync.all_desired = malloc((sync.count + (size_t)1) * sizeof *sync.all_desired);
    if (!sync.all_desired)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
    if (!(status = sort_desired(&sync)) && !(status = use_ticket(&sync)) &&
        !(status = reconcile_stored(&sync)) && !(status = clear_replaced(&sync)))
        status = add_missing(&sync);
    free(sync.all_desired);

    reply_map(call->reply, 4);
    reply_field_integer(call->reply, "added", sync.added);
    reply_field_integer(call->reply, "updated", sync.updated);
    reply_field_integer(call->reply, "done", sync.done);
    reply_field_integer(call->reply, "skipped", sync.skipped);
    return status;
}

const struct command todo_sync = {
    .name = "TODO.SYNC",
    .opcode = 0x020a,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(sync_params),
    .run = WRITER_ONLY(reconcile),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Makes a user's open todos of a kind equal to a list, in one step.",
    .example = "TODO.SYNC ann invoice 6680 1 inv-3 2099-02-28T08:00:00Z -",
};
