/* Reconciling: TODO.SYNC.BEGIN and TODO.SYNC. */
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/tasks/draft.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const todo_filter_words[] = {"none", "scene", "node", "quiet", NULL};

enum { BEGIN_NODE = TODO_KIND + 1, BEGIN_FORCE };

static const struct param begin_params[] = {
    TODO_KIND_PARAMS,
    [BEGIN_NODE] = {"NODE", "node", PARAM_IDENTIFIER},
    [BEGIN_FORCE] = {"FORCE"},
};

/* The first filter that stops the run. */
static hotshelf_filter find_filter(struct call *call, shm_ref ref)
{
    const union arg *args = call->request->args;
    const struct heap *heap = &call->writer->state.heap;
    const struct kind *kind = heap_peek(heap, ref);
    const struct kind_counts *counts = heap_peek(heap, kind->counts);
    if (!kind->sync)
        return HOTSHELF_FILTER_SCENE;
    if (args[BEGIN_FORCE].number)
        return HOTSHELF_FILTER_NONE;
    if ((counts->second == call->now_ms / SECOND_MS ? counts->runs_that_second : 0) >= kind->rate)
        return HOTSHELF_FILTER_SCENE;
    if (!kind_lists(call->view, kind->nodes, args[BEGIN_NODE].text))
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
    struct todo_counters *counters = writer_private(call->writer, DOMAIN_TODO);
    counters->reconciles[filter]++;
    reply_map(call->reply, 3);
    reply_field_integer(call->reply, "run", !filter);
    reply_field_integer(call->reply, "ticket",
                        filter ? UNSET : run_ticket(fact.run, fact.user, fact.kind));
    reply_field_word(call->reply, "skipped", filter ? todo_filter_words[filter] : NULL);
    return filter ? HOTSHELF_OK : writer_emit(call, HEAP_GROW, &run_granted, &fact);
}

static void prefetch_runs(struct probe *probe, struct view *view, const struct root *root)
{
    probe_packed_list(probe, view, &root->runs, probe->request->args[TODO_USER].text);
}

const struct command todo_sync_begin = {
    .name = "TODO.SYNC.BEGIN",
    .opcode = 0x0209,
    .flags = COMMAND_WRITE,
    PARAMS(begin_params),
    .run = begin,
    .prefetch = prefetch_runs,
    .help = "Says whether to reconcile a user's todos of a kind now, and gives the ticket.",
};

enum { SYNC_TICKET = TODO_KIND + 1, SYNC_COUNT, SYNC_LIST };
enum { COLUMN_REF, COLUMN_DUE, COLUMN_DATA };

static const struct param sync_columns[] = {
    [COLUMN_REF] = {.name = "ref", .type = PARAM_NAME},
    [COLUMN_DUE] = {.name = "due", .type = PARAM_TIME, .or_dash = true},
    [COLUMN_DATA] = {.name = "data", .type = PARAM_TEXT, .max = TEXT_MAX},
};

static const struct param sync_params[] = {
    TODO_KIND_PARAMS,
    [SYNC_TICKET] = {.name = "ticket", .type = PARAM_INTEGER, .max = INT64_MAX},
    [SYNC_COUNT] = {.name = "count", .type = PARAM_INTEGER, .max = INT64_MAX},
    [SYNC_LIST] = {.name = "todos", .type = PARAM_LIST, COLUMNS(sync_columns)},
};

/* One desired todo. */
struct wish {
    struct bytes ref;
    uint32_t item;                  /* in the request */
    bool met;                       /* by a stored todo, so it is not to be added */
    int64_t version;                /* of the done todo that it replaces */
    struct packed_list_place place; /* of a stored todo that has to make way */
    struct wish *earlier;           /* the wish with the last such place before this one's */
};

struct sync {
    struct call *call;
    struct run_fact run;
    shm_ref kind;
    struct wish *wishes;
    uint32_t count;
    struct wish *last_to_clear;
    uint32_t todos_of_user;
    int64_t added, updated, done, skipped;
};

static int compare_refs(const void *a, const void *b)
{
    return bytes_compare(((const struct wish *)a)->ref, ((const struct wish *)b)->ref);
}

static int compare_items(const void *left, const void *right)
{
    uint32_t a = ((const struct wish *)left)->item;
    uint32_t b = ((const struct wish *)right)->item;
    return (a > b) - (a < b);
}

static hotshelf_status sort_wishes(struct sync *sync)
{
    struct wish *wishes = sync->wishes;
    for (uint32_t i = 0; i < sync->count; i++)
        wishes[i] = (struct wish){request_item(sync->call->request, i, COLUMN_REF).text, i};
    qsort(wishes, sync->count, sizeof *wishes, compare_refs);
    for (uint32_t i = 1; i < sync->count; i++)
        if (bytes_equal(wishes[i - 1].ref, wishes[i].ref))
            return REFUSE(sync->call, HOTSHELF_INVALID, "ref %s is given twice",
                          QUOTE(wishes[i].ref));
    return HOTSHELF_OK;
}

static hotshelf_status use_ticket(struct sync *sync)
{
    struct call *call = sync->call;
    struct run_fact *fact = &sync->run;
    int64_t ticket = call->request->args[SYNC_TICKET].number;
    struct runs runs = runs_find(call, fact->user, sync->kind);
    fact->run = run_of_ticket(ticket, fact->user, fact->kind);
    if (fact->run == 0 || fact->run > runs.last_granted)
        return REFUSE(call, HOTSHELF_INVALID,
                      "ticket %" PRId64 " was not given for user %s and kind %s", ticket,
                      QUOTE(fact->user), QUOTE(fact->kind));
    if (fact->run <= runs.last_applied)
        return REFUSE(call, HOTSHELF_STALE,
                      "ticket %" PRId64 " is no newer than %" PRId64 ", which has been applied",
                      ticket, run_ticket(runs.last_applied, fact->user, fact->kind));
    return writer_emit(call, HEAP_UPKEEP, &run_applied, fact);
}

static void take_wish(const struct sync *sync, const struct wish *wish, struct draft *draft)
{
    int64_t due_ms = request_item(sync->call->request, wish->item, COLUMN_DUE).number;
    struct bytes data = request_item(sync->call->request, wish->item, COLUMN_DATA).text;
    if (due_ms != UNSET)
        draft_set_due(draft, sync->call, due_ms);
    if (!bytes_equal(data, BYTES("-")))
        draft->record.data = data;
}

static hotshelf_status emit_wished(struct sync *sync, struct draft *draft, enum todo_cause cause)
{
    hotshelf_status status = draft_emit(draft, sync->call, cause);
    return status ? status : deadline_apply_late(sync->call, draft);
}

static void clear_later(struct sync *sync, struct wish *wish, const struct draft *draft)
{
    wish->place = draft->site.place;
    wish->earlier = sync->last_to_clear;
    sync->last_to_clear = wish;
}

static bool changed_since_ticket(const struct sync *sync, const struct draft *draft)
{
    return draft->record.fields.last_run >= sync->run.run;
}

static hotshelf_status settle_desired(struct sync *sync, struct draft *draft, struct wish *wish)
{
    struct call *call = sync->call;
    struct todo_record before = draft->record;
    struct todo_fields *fields = &draft->record.fields;
    if (call->now_ms >= fields->forget_ms) {
        clear_later(sync, wish, draft);
        return HOTSHELF_OK;
    }
    if (fields->state == HOTSHELF_TODO_DONE && !changed_since_ticket(sync, draft)) {
        wish->version = fields->version;
        clear_later(sync, wish, draft);
        return HOTSHELF_OK;
    }
    wish->met = true;
    if (fields->state == HOTSHELF_TODO_CLOSED || fields->state == HOTSHELF_TODO_EXPIRED) {
        sync->skipped++;
        fields->forget_ms = time_after(call->now_ms, draft_kind(call, draft)->policy.keep_ms);
        return draft_emit(draft, call, TODO_RENEWED);
    }
    if (changed_since_ticket(sync, draft)) {
        sync->skipped++;
        return HOTSHELF_OK;
    }
    take_wish(sync, wish, draft);
    if (!draft_differs(draft, &before))
        return HOTSHELF_OK;
    sync->updated++;
    hotshelf_status status =
        fields->due_ms == before.fields.due_ms ? HOTSHELF_OK : draft_check_start(draft, call);
    return status ? status : emit_wished(sync, draft, TODO_UPDATED);
}

static hotshelf_status settle_undesired(struct sync *sync, struct draft *draft)
{
    if (draft->record.fields.state != HOTSHELF_TODO_OPEN)
        return HOTSHELF_OK;
    if (changed_since_ticket(sync, draft)) {
        sync->skipped++;
        return HOTSHELF_OK;
    }
    sync->done++;
    draft_finish(draft, sync->call, HOTSHELF_TODO_DONE);
    return draft_emit(draft, sync->call, TODO_DONE);
}

/*
 * Three passes keep the cost linear, as no todo is ever searched for. The first changes todos only
 * where they lie. The second removes from the back, which moves none that it has still to remove.
 * The third appends.
 */
static hotshelf_status settle_stored(struct sync *sync)
{
    struct call *call = sync->call;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, sync->run.user);
    sync->todos_of_user = cursor.entries;
    hotshelf_status status = HOTSHELF_OK;
    for (const struct todo_entry *entry; !status && (entry = packed_list_next(&cursor));) {
        if (entry->kind != sync->kind)
            continue;
        struct wish *wish = bsearch(&(struct wish){todo_ref(entry)}, sync->wishes, sync->count,
                                    sizeof *wish, compare_refs);
        struct draft draft;
        draft_take(&draft, call, sync->run.user, &cursor);
        status = deadline_catch_up(call, &draft);
        if (!status)
            status = wish ? settle_desired(sync, &draft, wish) : settle_undesired(sync, &draft);
    }
    return status;
}

static struct draft draft_of(const struct sync *sync, const struct wish *wish,
                             struct packed_list_place place)
{
    return (struct draft){
        {sync->run.user, sync->run.kind, wish->ref, .fields.version = wish->version},
        {sync->kind, place}};
}

static hotshelf_status clear_replaced(struct sync *sync)
{
    hotshelf_status status = HOTSHELF_OK;
    for (const struct wish *wish = sync->last_to_clear; wish && !status; wish = wish->earlier) {
        struct draft draft = draft_of(sync, wish, wish->place);
        status = draft_forget(&draft, sync->call);
        sync->todos_of_user--;
    }
    return status;
}

static hotshelf_status add_unmet(struct sync *sync)
{
    qsort(sync->wishes, sync->count, sizeof *sync->wishes, compare_items);
    hotshelf_status status = HOTSHELF_OK;
    for (const struct wish *wish = sync->wishes; wish < sync->wishes + sync->count && !status;
         wish++) {
        if (wish->met)
            continue;
        struct draft draft = draft_of(sync, wish, (struct packed_list_place){0});
        draft_open(&draft, sync->call, UNSET);
        take_wish(sync, wish, &draft);
        sync->added++;
        if (!(status = draft_check_timed(&draft, sync->call)) &&
            !(status = draft_check_room(&draft, sync->call, sync->todos_of_user++)))
            status = emit_wished(sync, &draft, TODO_ADDED);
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
    sync.wishes = malloc((sync.count + (size_t)1) * sizeof *sync.wishes);
    if (!sync.wishes)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
    if (!(status = sort_wishes(&sync)) && !(status = use_ticket(&sync)) &&
        !(status = settle_stored(&sync)) && !(status = clear_replaced(&sync)))
        status = add_unmet(&sync);
    free(sync.wishes);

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
    .flags = COMMAND_WRITE | COMMAND_STEPS,
    PARAMS(sync_params),
    .run = reconcile,
    .prefetch = todo_prefetch,
    .help = "Makes a user's open todos of a kind equal to a list, in one step.",
};
