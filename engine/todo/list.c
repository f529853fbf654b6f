/* TODO.LIST and TODO.GATE: choose among a user's todos, sort them, and reply them. */
#include "engine/probe.h"
#include "engine/todo/todo.h"

#include <stdlib.h>

#define STATE_ALL 4
#define USUAL_TODOS 32 /* up to here, a read allocates nothing */

enum { USER }; /* the first parameter of each */

struct filter {
    int64_t state;       /* UNSET for the default list */
    shm_ref kind;        /* zero for all */
    struct bytes action; /* for a gate */
    int64_t limit;
};

struct choice {
    int64_t urgency; /* level, then priority */
    int64_t due_ms;
    uint32_t position;
    struct shelf_place place;
};

static void read_todo(struct call *call, const void *entry, struct shelf_place place,
                      struct todo *todo)
{
    todo_unpack(call->view, entry, place, todo);
    if (todo_overdue(&todo->fields, call->now_ms))
        todo_pass_deadline(call->view, todo);
}

static bool passes(struct call *call, const struct filter *filter, const struct todo *todo)
{
    const struct todo_fields *fields = &todo->fields;
    if (call->now_ms >= fields->forget_ms || (filter->kind && todo->kind != filter->kind))
        return false;
    if (filter->state != UNSET)
        return filter->state == STATE_ALL || filter->state == fields->state;
    if (fields->state != HOTSHELF_TODO_OPEN ||
        (fields->start_ms != UNSET && call->now_ms < fields->start_ms))
        return false;
    if (!filter->action.data)
        return true;
    struct kind copy;
    return fields->level == HOTSHELF_BLOCKING &&
           kind_blocks(call->view, view_fetch(call->view, todo->kind, sizeof copy, &copy),
                       filter->action);
}

static int compare_choices(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    if (a->urgency != b->urgency)
        return a->urgency > b->urgency ? -1 : 1;
    if (a->due_ms != b->due_ms)
        return a->due_ms < b->due_ms ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static hotshelf_status reply_chosen(struct call *call, const struct filter *filter)
{
    struct bytes user = call->request->args[USER].text;
    struct shelf_cursor cursor;
    shelf_open(&cursor, call->view, &call->root->todos, user);
    struct choice usual[USUAL_TODOS];
    struct choice *choices =
        cursor.entries <= USUAL_TODOS ? usual : malloc(cursor.entries * sizeof *choices);
    if (!choices)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the todos in");

    uint32_t count = 0;
    struct todo todo;
    for (const void *entry; count < cursor.entries && (entry = shelf_next(&cursor));) {
        read_todo(call, entry, cursor.place, &todo);
        if (!passes(call, filter, &todo))
            continue;
        choices[count] = (struct choice){(todo.fields.level << 32) + todo.fields.priority,
                                         todo.fields.due_ms, count, todo.place};
        count++;
    }
    if (count > 1)
        qsort(choices, count, sizeof *choices, compare_choices);
    count = (uint32_t)MIN(count, filter->limit);
    reply_list(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        struct shelf_place place = choices[i].place;
        read_todo(call, shelf_fetch(call->view, place, cursor.copy), place, &todo);
        todo_reply(call, user, &todo);
    }
    if (choices != usual)
        free(choices);
    return HOTSHELF_OK;
}

static void prefetch_user(struct probe *probe, struct view *view, const struct root *root)
{
    probe_shelf(probe, view, &root->todos, probe->request->args[USER].text);
}

enum { LIST_KIND = 1, LIST_STATE, LIST_LIMIT };

static const struct param list_params[] = {
    [USER] = {.name = "user", .type = PARAM_NAME},
    [LIST_KIND] = {"KIND", "kind", PARAM_NAME},
    [LIST_STATE] = {"STATE", .type = PARAM_CHOICE, .fallback = UNSET, .choices = todo_state_words},
    [LIST_LIMIT] = {"LIMIT", "n", PARAM_INTEGER, .fallback = INT64_MAX, .max = INT64_MAX},
};

static hotshelf_status list(struct call *call)
{
    const union arg *args = call->request->args;
    struct filter filter = {.state = args[LIST_STATE].number, .limit = args[LIST_LIMIT].number};
    hotshelf_status status = request_has(call->request, LIST_KIND)
                                 ? kind_require(call, args[LIST_KIND].text, &filter.kind)
                                 : HOTSHELF_OK;
    return status ? status : reply_chosen(call, &filter);
}

const struct command todo_list = {
    "TODO.LIST",
    0x0204,
    COMMAND_READ | COMMAND_TIMED,
    PARAMS(list_params),
    list,
    prefetch_user,
    "Replies a user's todos, most urgent first: by default the open ones that have started."};

enum { GATE_ACTION = 1 };

static const struct param gate_params[] = {
    [USER] = {.name = "user", .type = PARAM_NAME},
    [GATE_ACTION] = {.name = "action", .type = PARAM_IDENTIFIER},
};

static hotshelf_status gate(struct call *call)
{
    struct bytes action = call->request->args[GATE_ACTION].text;
    return reply_chosen(call,
                        &(struct filter){.state = UNSET, .action = action, .limit = INT64_MAX});
}

const struct command todo_gate = {
    "TODO.GATE",
    0x0205,
    COMMAND_READ | COMMAND_TIMED,
    PARAMS(gate_params),
    gate,
    prefetch_user,
    "Replies the todos that keep a user from an action. An empty list means go ahead."};
