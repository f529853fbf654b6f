/* TODO.GET, LIST, GATE and EXPLAIN. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/gate_meters.h"
#include "engine/domains/todo/model/todo_due.h"

#include <stdlib.h>

#define STATE_ALL 4
#define USUAL_TODOS 32 /* up to here, a read allocates nothing */

struct filter {
    int64_t state;       /* UNSET for the default list */
    shm_ref kind;        /* zero for all */
    struct bytes action; /* for a gate */
    uint64_t limit;
    struct gate_meters *meters; /* for a gate that the server answers */
};

struct choice {
    struct todo_fields fields;
    struct packed_list_place place;
};

/* For a gate or the default list. Most todos are ruled out by their entry alone. */
ALWAYS_INLINE bool is_current(struct call *call, const struct filter *filter,
                              const struct todo_entry *entry, struct todo_fields *fields)
{
    bool gate = filter->action.data != NULL;
    uint32_t pauses = gate ? KIND_PAUSED | KIND_GATE_PAUSED : KIND_PAUSED;
    if (entry->state != HOTSHELF_TODO_OPEN || call->root->all_kinds_paused & pauses ||
        (gate && entry->level != HOTSHELF_BLOCKING && call->now_ms < uint48_value(entry->due)))
        return false;
    if (!todo_fields_now(call, entry, fields) || fields->state != HOTSHELF_TODO_OPEN ||
        (gate && fields->level != HOTSHELF_BLOCKING) ||
        (fields->start_ms != UNSET && call->now_ms < fields->start_ms))
        return false;
    struct kind copy;
    const struct kind *kind = view_fetch(call->view, entry->kind, sizeof copy, &copy);
    if (kind->paused & pauses || (gate && !kind_list_has(call->view, kind->blocks, filter->action)))
        return false;
    if (filter->meters && !call->view->lapped)
        gate_meters_block(filter->meters, entry->kind, kind->serial);
    return true;
}

/* Fills in `fields` if it passes. */
ALWAYS_INLINE bool passes(struct call *call, const struct filter *filter,
                          const struct todo_entry *entry, struct todo_fields *fields)
{
    if (filter->kind && entry->kind != filter->kind)
        return false;
    if (filter->state == UNSET)
        return is_current(call, filter, entry, fields);
    return todo_fields_now(call, entry, fields) &&
           (filter->state == STATE_ALL || filter->state == fields->state);
}

static inline int compare_choices(const void *left, const void *right)
{
    const struct choice *a = *(const struct choice *const *)left;
    const struct choice *b = *(const struct choice *const *)right;
    if (a->fields.level != b->fields.level)
        return a->fields.level > b->fields.level ? -1 : 1;
    if (a->fields.priority != b->fields.priority)
        return a->fields.priority > b->fields.priority ? -1 : 1;
    if (a->fields.due_ms != b->fields.due_ms)
        return a->fields.due_ms < b->fields.due_ms ? -1 : 1;
    return (a > b) - (a < b); /* they are stored in order of creation */
}

/* For the usual few todos, an insertion sort is faster than calling qsort(). */
static void sort(struct call *call, const struct choice **order, size_t count)
{
    if (count > USUAL_TODOS) {
        if (reply_yield(call->reply))
            qsort(order, count, sizeof *order, compare_choices);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const struct choice *choice = order[i];
        size_t place = i;
        for (; place > 0 && compare_choices(&choice, &order[place - 1]) < 0; place--)
            order[place] = order[place - 1];
        order[place] = choice;
    }
}

/* `order` is a binary heap with the least urgent on top, but for the choice at `place`. */
static void sift_down(const struct choice **order, size_t count, size_t place)
{
    const struct choice *choice = order[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && compare_choices(&order[child], &order[child + 1]) < 0;
        if (compare_choices(&choice, &order[child]) > 0)
            break;
        order[place] = order[child];
    }
    order[place] = choice;
}

/* By the entry alone, which has the level unless a deadline has passed and may have raised it. */
static bool comes_after(const struct call *call, const struct todo_entry *entry,
                        const struct todo_fields *earlier)
{
    int64_t due_ms = uint48_value(entry->due);
    if (entry->state == HOTSHELF_TODO_OPEN && !entry->escalated && due_ms <= call->now_ms)
        return false;
    if (entry->level != earlier->level)
        return entry->level < earlier->level;
    if (entry->priority != earlier->priority)
        return entry->priority < earlier->priority;
    return due_ms >= earlier->due_ms;
}

/*
 * The first `filter->limit` choices are in `order`. Each of the cursor's other todos takes the
 * place of the least urgent of those, if it is more urgent.
 */
static void keep_most_urgent(struct call *call, const struct filter *filter,
                             struct packed_list_cursor *cursor, struct choice *choices,
                             const struct choice **order)
{
    size_t count = filter->limit;
    for (size_t place = count / 2; place-- > 0;)
        sift_down(order, count, place);
    struct choice *next = choices + count;
    for (const struct todo_entry *entry;
         next < choices + cursor->entries && (entry = packed_list_next(cursor));) {
        if (comes_after(call, entry, &order[0]->fields) ||
            !passes(call, filter, entry, &next->fields) ||
            compare_choices(&(const struct choice *){next}, &order[0]) > 0)
            continue;
        next->place = cursor->place;
        order[0] = next++;
        sift_down(order, count, 0);
    }
}

static hotshelf_status reply_chosen(struct call *call, const struct filter *filter)
{
    struct bytes user = call->request->args[TODO_USER].text;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, user);
    struct choice usual[USUAL_TODOS];
    const struct choice *usual_order[USUAL_TODOS];
    struct choice *choices = usual;
    const struct choice **order = usual_order;
    if (cursor.entries > USUAL_TODOS) {
        if (!(choices = malloc(cursor.entries * (sizeof *choices + sizeof *order))))
            return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the todos in");
        order = (const struct choice **)(choices + cursor.entries);
    }

    uint32_t count = 0;
    uint32_t most = (uint32_t)MIN(cursor.entries, filter->limit);
    for (const struct todo_entry *entry; count < most && (entry = packed_list_next(&cursor));) {
        if (!passes(call, filter, entry, &choices[count].fields))
            continue;
        choices[count].place = cursor.place;
        order[count] = &choices[count];
        count++;
    }
    if (count == filter->limit && count > 0)
        keep_most_urgent(call, filter, &cursor, choices, order);
    sort(call, order, count);
    reply_list(call->reply, count);
    for (size_t i = 0; i < count && reply_pace(call->reply, i); i++)
        todo_reply(call, user, packed_list_fetch(call->view, order[i]->place, cursor.copy),
                   &order[i]->fields);
    if (choices != usual)
        free(choices);
    return HOTSHELF_OK;
}

static const struct param get_params[] = {TODO_REF_PARAMS};

static hotshelf_status get(struct call *call)
{
    const union arg *args = call->request->args;
    struct bytes user = args[TODO_USER].text;
    shm_ref kind;
    hotshelf_status status = kind_require(call, args[TODO_KIND].text, &kind);
    if (status)
        return status;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, user);
    const struct todo_entry *entry = todo_find(&cursor, kind, args[TODO_REF].text);
    struct todo_fields fields;
    if (!entry || !todo_fields_now(call, entry, &fields))
        return todo_refuse_unknown(call, user, args[TODO_KIND].text, args[TODO_REF].text);
    todo_reply(call, user, entry, &fields);
    return HOTSHELF_OK;
}

const struct command todo_get = {
    .name = "TODO.GET",
    .opcode = 0x0208,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(get_params),
    .run = get,
    .probe = todo_probe,
    .help = "Replies one todo, in any state.",
    .example = "TODO.GET ann invoice inv-1",
};

enum { LIST_KIND = 1, LIST_STATE, LIST_LIMIT };

static const struct param list_params[] = {
    TODO_USER_PARAM,
    [LIST_KIND] = {.keyword = "KIND",
                   .name = "kind",
                   .type = PARAM_NAME,
                   .help = "Lists only this kind.",
                   .if_omitted = "every kind"},
    [LIST_STATE] =
        {.keyword = "STATE",
         .type = PARAM_CHOICE,
         .fallback = UNSET,
         .choices = todo_state_words,
         .help = "Lists all todos in this state, even those not started or of a paused kind.",
         .if_omitted = "open ones that have started, of kinds not paused"},
    [LIST_LIMIT] = {.keyword = "LIMIT",
                    .name = "n",
                    .type = PARAM_INTEGER,
                    .fallback = INT64_MAX,
                    .max = INT64_MAX,
                    .help = "The most todos to reply.",
                    .if_omitted = "no limit"},
};

FIXED_BINDER(list_params);

static hotshelf_status list(struct call *call)
{
    const union arg *args = call->request->args;
    struct filter filter = {.state = args[LIST_STATE].number,
                            .limit = (uint64_t)args[LIST_LIMIT].number};
    hotshelf_status status = request_has(call->request, LIST_KIND)
                                 ? kind_require(call, args[LIST_KIND].text, &filter.kind)
                                 : HOTSHELF_OK;
    return status ? status : reply_chosen(call, &filter);
}

const struct command todo_list = {
    .name = "TODO.LIST",
    .opcode = 0x0204,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(list_params),
    .run = list,
    .probe = todo_probe,
    .help =
        "Replies a user's todos, most urgent first: by default the open ones that have started.",
    .example = "TODO.LIST ann STATE all LIMIT 10",
};

enum { GATE_ACTION = 1 };

static const struct param gate_params[] = {
    TODO_USER_PARAM,
    [GATE_ACTION] = {.name = "action",
                     .type = PARAM_IDENTIFIER,
                     .help = "What the user wants to do, as named in a kind's BLOCKS."},
};

FIXED_BINDER(gate_params);

static hotshelf_status gate(struct call *call)
{
    struct filter filter = {
        .state = UNSET, .action = call->request->args[GATE_ACTION].text, .limit = UINT64_MAX};
    filter.meters = call->meters;
    if (filter.meters)
        gate_meters_begin_gate(filter.meters, filter.action);
    return reply_chosen(call, &filter);
}

const struct command todo_gate = {
    .name = "TODO.GATE",
    .opcode = 0x0205,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(gate_params),
    .run = gate,
    .probe = todo_probe,
    .help = "Replies the todos that keep a user from an action. An empty list means go ahead.",
    .example = "TODO.GATE ann withdraw",
};

/* What a todo means for gates, in the order that EXPLAIN lists them. */
enum effect { BLOCKS, GATE_PAUSED, PAUSED, NOT_STARTED, NOT_BLOCKING, FINISHED };

static const char *const effect_words[] = {"blocks",      "gate_paused",  "paused",
                                           "not_started", "not_blocking", "finished"};

struct explained {
    struct choice choice;
    enum effect effect;
};

/* The rules of is_current(), with the first that keeps a todo out of every gate. */
static enum effect effect_of(struct call *call, const struct todo_entry *entry,
                             const struct todo_fields *fields)
{
    if (fields->state != HOTSHELF_TODO_OPEN)
        return FINISHED;
    struct kind copy;
    const struct kind *kind = view_fetch(call->view, entry->kind, sizeof copy, &copy);
    uint32_t paused = kind->paused | call->root->all_kinds_paused;
    if (paused & KIND_PAUSED)
        return PAUSED;
    if (fields->start_ms != UNSET && call->now_ms < fields->start_ms)
        return NOT_STARTED;
    if (fields->level != HOTSHELF_BLOCKING)
        return NOT_BLOCKING;
    return paused & KIND_GATE_PAUSED ? GATE_PAUSED : BLOCKS;
}

static int compare_explained(const void *left, const void *right)
{
    const struct explained *a = *(const struct explained *const *)left;
    const struct explained *b = *(const struct explained *const *)right;
    if (a->effect != b->effect)
        return a->effect < b->effect ? -1 : 1;
    return compare_choices(&(const struct choice *){&a->choice},
                           &(const struct choice *){&b->choice});
}

static void reply_explained(struct call *call, const struct todo_entry *entry,
                            const struct explained *todo)
{
    struct kind copy;
    const struct kind *kind = view_fetch(call->view, entry->kind, sizeof copy, &copy);
    reply_map(call->reply, 3);
    reply_field_word(call->reply, "effect", effect_words[todo->effect]);
    todo_reply_names(call, "blocks", kind->blocks);
    reply_word(call->reply, "todo");
    todo_reply(call, call->request->args[TODO_USER].text, entry, &todo->choice.fields);
}

enum { EXPLAIN_OFFSET = 1, EXPLAIN_LIMIT };

static const struct param explain_params[] = {
    TODO_USER_PARAM,
    [EXPLAIN_OFFSET] = {.keyword = "OFFSET",
                        .name = "k",
                        .type = PARAM_INTEGER,
                        .max = INT64_MAX,
                        .help = "How many todos to skip.",
                        .if_omitted = "0"},
    [EXPLAIN_LIMIT] = {.keyword = "LIMIT",
                       .name = "n",
                       .type = PARAM_INTEGER,
                       .fallback = INT64_MAX,
                       .max = INT64_MAX,
                       .help = "The most todos to reply.",
                       .if_omitted = "no limit"},
};

static hotshelf_status explain(struct call *call)
{
    const union arg *args = call->request->args;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, args[TODO_USER].text);
    size_t room = MAX(cursor.entries, 1);
    struct explained *all = malloc(room * (sizeof *all + sizeof(struct explained *)));
    if (!all)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the todos in");
    const struct explained **order = (const struct explained **)(all + room);
    size_t total = 0;
    int64_t blocking = 0;
    for (const struct todo_entry *entry; total < room && (entry = packed_list_next(&cursor));) {
        struct explained *next = all + total;
        if (!todo_fields_now(call, entry, &next->choice.fields))
            continue;
        next->choice.place = cursor.place;
        next->effect = effect_of(call, entry, &next->choice.fields);
        blocking += next->effect == BLOCKS;
        order[total++] = next;
    }
    if (reply_yield(call->reply))
        qsort(order, total, sizeof *order, compare_explained);
    size_t first = MIN((size_t)args[EXPLAIN_OFFSET].number, total);
    size_t end = MIN(first + (size_t)args[EXPLAIN_LIMIT].number, total);
    reply_map(call->reply, 3);
    reply_field_integer(call->reply, "total", (int64_t)total);
    reply_field_integer(call->reply, "blocking", blocking);
    reply_word(call->reply, "todos");
    reply_list(call->reply, end - first);
    for (size_t i = first; i < end && reply_pace(call->reply, i); i++) {
        const struct explained *todo = order[i];
        reply_explained(call, packed_list_fetch(call->view, todo->choice.place, cursor.copy), todo);
    }
    free(all);
    return HOTSHELF_OK;
}

const struct command todo_explain = {
    .name = "TODO.EXPLAIN",
    .opcode = 0x0210,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(explain_params),
    .run = explain,
    .probe = todo_probe,
    .help = "Replies all of a user's todos, each with what it blocks or why it does not.",
    .example = "TODO.EXPLAIN ann LIMIT 10",
};
