/* The commands about kinds: TODO.DEFINE, PAUSE, RESUME, DROP and KINDS. */
#include "engine/core/writer.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/todo_due.h"
#include "engine/domains/todo/model/todo_rows.h"
#include "engine/domains/todo/tasks/kind_drop.h"
#include "engine/tasks/future.h"

#define OVERDUE_SCAN_MAX 20000 /* unswept todos that TODO.KINDS looks at to correct its counts */

static const char *const sync_words[] = {"on", "off", "add", NULL};

/* From a position among those to an enum kind_sync, or back. */
static int64_t convert_sync(int64_t sync)
{
    return sync == KIND_SYNC_ADD ? sync : !sync;
}

enum { KIND, LEVEL, TTL, ONEXPIRE, BLOCKS, PRIORITY, KEEP, SYNC, RATE, NODES, QUIET, SETTLE };

static const struct param define_params[] = {
    [KIND] = {.name = "kind", .type = PARAM_NAME, .help = "The name of the kind. It cannot be *."},
    [LEVEL] = {.keyword = "LEVEL",
               .type = PARAM_CHOICE,
               .choices = todo_level_words,
               .help = "The level of new todos. A timed one needs a deadline; a blocking one stops "
                       "TODO.GATE.",
               .if_omitted = "normal"},
    [TTL] = {.keyword = "TTL",
             .name = "duration",
             .type = PARAM_DURATION,
             .fallback = UNSET,
             .min = 1,
             .help =
                 "A todo added without DUE is due this long after its START, or after it is added.",
             .if_omitted = "no deadline"},
    [ONEXPIRE] = {.keyword = "ONEXPIRE",
                  .type = PARAM_CHOICE,
                  .choices = todo_on_expire_words,
                  .help = "What a todo does at its deadline: it expires, closes, or stays open and "
                          "becomes blocking.",
                  .if_omitted = "expire"},
    [BLOCKS] = {.keyword = "BLOCKS",
                .name = "action",
                .type = PARAM_IDENTIFIERS,
                .help = "The actions that its blocking todos stop, with commas between.",
                .if_omitted = "every action"},
    [PRIORITY] = {.keyword = "PRIORITY",
                  .name = "n",
                  .type = PARAM_INTEGER,
                  .min = INT32_MIN,
                  .max = INT32_MAX,
                  .help =
                      "The priority of new todos. Within a level, higher ones are listed first.",
                  .if_omitted = "0"},
    [KEEP] = {.keyword = "KEEP",
              .name = "duration",
              .type = PARAM_DURATION,
              .fallback = 7 * DAY_MS,
              .help = "How long a finished todo is kept before it is forgotten.",
              .if_omitted = "7d for a new kind, otherwise unchanged"},
    [SYNC] = {.keyword = "SYNC",
              .type = PARAM_CHOICE,
              .choices = sync_words,
              .help = "With off, TODO.SYNC.BEGIN allows no run, even with FORCE. With add, a run "
                      "only adds todos that are unknown.",
              .if_omitted = "on"},
    [RATE] = {.keyword = "RATE",
              .name = "n",
              .type = PARAM_INTEGER,
              .fallback = UNSET,
              .max = INT32_MAX,
              .help = "How many runs TODO.SYNC.BEGIN allows in a second, for all users together.",
              .if_omitted = "no limit"},
    [NODES] =
        {.keyword = "NODES",
         .name = "node",
         .type = PARAM_IDENTIFIERS,
         .help =
             "The only values of NODE for which TODO.SYNC.BEGIN allows a run, with commas between.",
         .if_omitted = "any node"},
    [QUIET] = {.keyword = "QUIET",
               .name = "duration",
               .type = PARAM_DURATION,
               .fallback = UNSET,
               .help = "The least time between two runs for one user.",
               .if_omitted = "no wait"},
    [SETTLE] = {.keyword = "SETTLE",
                .name = "duration",
                .type = PARAM_DURATION,
                .fallback = UNSET,
                .help = "How far the source may lag. A run skips a todo that a direct call "
                        "changed less than this before the run began.",
                .if_omitted = "no lag"},
};

/* An EXEC cannot wait for this, as it may have dropped the kind itself. */
static hotshelf_status await_drop(struct call *call, struct bytes name)
{
    if (call->request->wait)
        return future_await(call);
    return REFUSE(call, HOTSHELF_TRYAGAIN,
                  "kind %s is still being dropped; outside an EXEC, TODO.DEFINE waits for that",
                  QUOTE(name));
}

static hotshelf_status define(struct call *call)
{
    const union arg *args = call->request->args;
    shm_ref ref;
    hotshelf_status status = kind_require(call, args[KIND].text, &ref);
    if (status == HOTSHELF_INVALID)
        return status;
    if (status && ref)
        return await_drop(call, args[KIND].text);
    if (!ref && call->root->kinds.count >= KINDS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "there are %d kinds, which is the limit",
                      KINDS_MAX);
    struct kind_defined fact = {.kind = args[KIND].text,
                                .blocks = args[BLOCKS].text,
                                .nodes = args[NODES].text,
                                .level = args[LEVEL].number,
                                .ttl_ms = args[TTL].number,
                                .on_expire = args[ONEXPIRE].number,
                                .priority = args[PRIORITY].number,
                                .keep_ms = args[KEEP].number,
                                .sync = convert_sync(args[SYNC].number),
                                .rate = args[RATE].number,
                                .quiet_ms = args[QUIET].number,
                                .settle_ms = args[SETTLE].number};
    if (ref && !request_has(call->request, KEEP))
        fact.keep_ms =
            ((const struct kind *)heap_peek(&call->writer->state.heap, ref))->policy.keep_ms;
    status = writer_emit(call, HEAP_GROW, &kind_defined, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command todo_define = {
    .name = "TODO.DEFINE",
    .opcode = 0x0201,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(define_params),
    .run = WRITER_ONLY(define),
    .help = "Creates a kind of todo, or states its definition again.",
    .example = "TODO.DEFINE invoice LEVEL timed TTL 7d ONEXPIRE block BLOCKS order,withdraw",
};

#define SWITCH_PARAM                                                                               \
    [KIND] = {.name = "kind|*",                                                                    \
              .type = PARAM_NAME,                                                                  \
              .help = "A kind, or * for the separate switch that covers all kinds."}

enum { PAUSE_GATE = KIND + 1 };

static const struct param pause_params[] = {
    SWITCH_PARAM,
    [PAUSE_GATE] = {.keyword = "GATE",
                    .type = PARAM_FLAG,
                    .help = "Takes it out of gates only, and leaves it in lists."},
};

static const struct param resume_params[] = {SWITCH_PARAM};

static hotshelf_status set_pause(struct call *call)
{
    const struct request *request = call->request;
    struct kind_paused fact = {request->args[KIND].text, call->root->all_kinds_paused};
    if (!bytes_equal(fact.kind, EVERY_KIND)) {
        shm_ref ref;
        hotshelf_status status = kind_require(call, fact.kind, &ref);
        if (status)
            return status;
        fact.paused = ((const struct kind *)view_peek(call->view, ref))->paused;
    }
    if (request->command == &todo_resume)
        fact.paused = 0;
    else
        fact.paused |= request_has(request, PAUSE_GATE) ? KIND_GATE_PAUSED : KIND_PAUSED;
    hotshelf_status status =
        writer_emit(call, changes_least_need(&call->writer->state), &kind_paused, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command todo_pause = {
    .name = "TODO.PAUSE",
    .opcode = 0x020b,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .is_emergency = true,
    .route = ROUTE_CATALOG,
    PARAMS(pause_params),
    .run = WRITER_ONLY(set_pause),
    .help = "Takes a kind, or all of them, out of lists and gates. Writes go on.",
    .example = "TODO.PAUSE invoice",
};

const struct command todo_resume = {
    .name = "TODO.RESUME",
    .opcode = 0x020c,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(resume_params),
    .run = WRITER_ONLY(set_pause),
    .help = "Undoes the same TODO.PAUSE, with GATE or without.",
    .example = "TODO.RESUME invoice",
};

static const struct param drop_params[] = {
    [KIND] = {.name = "kind", .type = PARAM_NAME, .help = "A kind from TODO.DEFINE."},
};

static hotshelf_status drop(struct call *call)
{
    struct kind_dropped fact = {call->request->args[KIND].text, call->now_ms};
    shm_ref ref;
    hotshelf_status status = kind_require(call, fact.kind, &ref);
    if (!status)
        status = writer_emit(call, changes_least_need(&call->writer->state), &kind_dropped, &fact);
    if (status)
        return status;
    (void)kind_drop_finish(call, ref); /* the task does what this leaves */
    return reply_ok(call->reply);
}

const struct command todo_drop = {
    .name = "TODO.DROP",
    .opcode = 0x020f,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Removes a kind and all its todos. Each open one is announced as closed.",
    .example = "TODO.DROP invoice",
};

/* Appends the kind of each todo that is stored as open, but that its deadline has finished. */
static void find_unswept(struct call *call, struct buffer *kinds)
{
    uint32_t seen = 0;
    for (uint32_t rank = 0; seen < OVERDUE_SCAN_MAX && !call->view->lapped; rank++) {
        struct deadline deadline =
            deadline_index_at(call->view, &call->root->todos.deadlines, rank);
        if (deadline.time > call->now_ms)
            return;
        struct packed_list_cursor cursor;
        packed_list_open_at(&cursor, call->view, deadline.record);
        for (const struct todo_entry *entry; (entry = packed_list_next(&cursor)); seen++) {
            if (entry->state != HOTSHELF_TODO_OPEN)
                continue;
            struct todo_fields fields;
            todo_fields_now(call, entry, &fields);
            if (fields.state != HOTSHELF_TODO_OPEN)
                buffer_append(kinds, &entry->kind, sizeof entry->kind);
        }
    }
}

static int64_t count_open(struct call *call, shm_ref ref, const struct kind *kind,
                          const struct buffer *unswept)
{
    struct kind_counts copy;
    const struct kind_counts *counts = view_fetch(call->view, kind->counts, sizeof copy, &copy);
    int64_t open = counts->open;
    for (size_t i = 0; i < unswept->size / sizeof ref; i++)
        open -= ((const shm_ref *)unswept->data)[i] == ref;
    return open;
}

void todo_reply_names(struct call *call, const char *key, shm_ref list)
{
    struct reply *reply = call->reply;
    struct text_copy copy;
    struct bytes names = text_fetch(call->view, list, &copy);
    reply_word(reply, key);
    if (!list) {
        reply_null(reply);
        return;
    }
    size_t start = reply->out->size;
    size_t count = 0;
    for (struct bytes name; next_in_commas(&names, &name); count++)
        reply_text(reply, name);
    reply_list_at(reply, start, count);
}

static void reply_kind(struct call *call, shm_ref ref, const struct buffer *unswept)
{
    struct reply *reply = call->reply;
    struct kind copy;
    struct name_copy name;
    const struct kind *kind = view_fetch(call->view, ref, sizeof copy, &copy);
    reply_map(reply, 17);
    reply_field_text(reply, "kind", text_fetch_name(call->view, ref, sizeof copy, &name));
    reply_field_word(reply, "level", todo_level_words[kind->level]);
    reply_field_integer(reply, "ttl", kind->ttl_ms);
    reply_field_word(reply, "onexpire", todo_on_expire_words[kind->policy.on_expire]);
    todo_reply_names(call, "blocks", kind->blocks);
    reply_field_integer(reply, "priority", kind->priority);
    reply_field_integer(reply, "keep", kind->policy.keep_ms);
    reply_field_word(reply, "sync", sync_words[convert_sync(kind->sync)]);
    reply_field_integer(reply, "rate", kind->rate);
    todo_reply_names(call, "nodes", kind->nodes);
    reply_field_integer(reply, "quiet", kind->quiet_ms);
    uint32_t all_paused = call->root->all_kinds_paused;
    reply_field_integer(reply, "paused", (kind->paused & KIND_PAUSED) != 0);
    reply_field_integer(reply, "all_paused", (all_paused & KIND_PAUSED) != 0);
    reply_field_integer(reply, "open", count_open(call, ref, kind, unswept));
    reply_field_integer(reply, "settle", kind->settle_ms);
    reply_field_integer(reply, "gate_paused", (kind->paused & KIND_GATE_PAUSED) != 0);
    reply_field_integer(reply, "all_gate_paused", (all_paused & KIND_GATE_PAUSED) != 0);
}

static hotshelf_status list_kinds(struct call *call)
{
    struct buffer unswept = {0};
    find_unswept(call, &unswept);
    const struct tree *kinds = &call->root->kinds_by_name;
    reply_list(call->reply, kinds->count - MIN(call->root->dropped_kinds, kinds->count));
    struct tree_entry entry;
    for (uint32_t rank = 0;
         reply_yield(call->reply) && tree_range(call->view, kinds, rank, 1, &entry); rank++)
        if (!kind_is_dropped(call->view, call->root, entry.item))
            reply_kind(call, entry.item, &unswept);
    bool failed = unswept.failed;
    buffer_free(&unswept);
    return failed ? REFUSE(call, HOTSHELF_OOM, "there is no memory to count in") : HOTSHELF_OK;
}

const struct command todo_kinds = {
    .name = "TODO.KINDS",
    .opcode = 0x020d,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_CATALOG,
    .run = list_kinds,
    .help = "Replies every kind, by name, with its definition and its count of open todos.",
    .example = "TODO.KINDS",
};
