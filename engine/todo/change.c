/* The commands that change one todo. */
#include "engine/probe.h"
#include "engine/todo/todo.h"
#include "engine/writer.h"

#include <inttypes.h>

enum { USER, KIND, REF }; /* the first parameters of each */

#define IDENTITY_PARAMS                                                                            \
    [USER] = {.name = "user", .type = PARAM_NAME}, [KIND] = {.name = "kind", .type = PARAM_NAME},  \
    [REF] = {.name = "ref", .type = PARAM_NAME}
#define IFVERSION_PARAM "IFVERSION", "n", PARAM_INTEGER, .fallback = UNSET, .max = INT64_MAX - 1

/* The todo that a command names, brought up to date. */
struct subject {
    struct todo_changed fact; /* its names, and its fields if it is known */
    shm_ref kind;
    bool known;
    uint32_t todos_of_user;
};

static bool find(struct call *call, const struct subject *subject, struct shelf_cursor *cursor,
                 struct todo *todo)
{
    shelf_open(cursor, call->view, &call->root->todos, subject->fact.user);
    return todo_find(cursor, subject->kind, subject->fact.ref, todo);
}

static hotshelf_status look_up(struct call *call, struct subject *subject)
{
    const union arg *args = call->request->args;
    struct todo_changed *fact = &subject->fact;
    *fact = (struct todo_changed){
        .user = args[USER].text, .kind = args[KIND].text, .ref = args[REF].text};
    hotshelf_status status = kind_require(call, fact->kind, &subject->kind);
    if (status)
        return status;
    struct shelf_cursor cursor;
    struct todo todo;
    subject->known = find(call, subject, &cursor, &todo);
    subject->todos_of_user = cursor.entries;
    if (!subject->known)
        return HOTSHELF_OK;

    bool overdue = todo_overdue(&todo.fields, call->now_ms);
    if (overdue)
        fact->cause = todo_pass_deadline(call->view, &todo);
    fact->fields = todo.fields;
    if (overdue)
        status = writer_emit(call, HEAP_UPKEEP, &todo_changed, fact);
    if (status || call->now_ms < todo.fields.forget_ms)
        return status;
    subject->known = false;
    subject->todos_of_user--;
    return writer_emit(call, HEAP_UPKEEP, &todo_forgotten,
                       &(struct todo_forgotten){fact->user, fact->kind, fact->ref});
}

static hotshelf_status reply_subject(struct call *call, const struct subject *subject)
{
    struct shelf_cursor cursor;
    struct todo todo;
    bool found = find(call, subject, &cursor, &todo);
    INVARIANT(found);
    todo_reply(call, subject->fact.user, &todo);
    return HOTSHELF_OK;
}

static hotshelf_status change(struct call *call, struct subject *subject, enum todo_cause cause,
                              enum heap_need need)
{
    subject->fact.cause = cause;
    subject->fact.fields.version++;
    hotshelf_status status = writer_emit(call, need, &todo_changed, &subject->fact);
    return status ? status : reply_subject(call, subject);
}

static hotshelf_status check_version(struct call *call, const struct subject *subject,
                                     int64_t wanted)
{
    int64_t version = subject->known ? subject->fact.fields.version : 0;
    if (wanted == UNSET || wanted == version)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT, "todo %s is at version %" PRId64 ", not %" PRId64,
                  QUOTE(subject->fact.ref), version, wanted);
}

static void prefetch_user(struct probe *probe, struct view *view, const struct root *root)
{
    probe_shelf(probe, view, &root->todos, probe->request->args[USER].text);
}

enum { ADD_LEVEL = 3, ADD_START, ADD_DUE, ADD_PRIORITY, ADD_DATA, ADD_REOPEN, ADD_IFVERSION };

static const struct param add_params[] = {
    IDENTITY_PARAMS,
    [ADD_LEVEL] = {"LEVEL", .type = PARAM_CHOICE, .choices = kind_level_words},
    [ADD_START] = {"START", "time", PARAM_TIME, .fallback = UNSET},
    [ADD_DUE] = {"DUE", "time", PARAM_TIME},
    [ADD_PRIORITY] = {"PRIORITY", "n", PARAM_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    [ADD_DATA] = {"DATA", "bytes", PARAM_TEXT, .max = TEXT_MAX},
    [ADD_REOPEN] = {"REOPEN"},
    [ADD_IFVERSION] = {IFVERSION_PARAM},
};

static struct todo_fields fields_to_add(struct call *call, const struct subject *subject)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    const struct kind *kind = heap_peek(&call->writer->state.heap, subject->kind);
    int64_t start_ms = args[ADD_START].number;
    return (struct todo_fields){
        .level = request_has(request, ADD_LEVEL) ? args[ADD_LEVEL].number : kind->level,
        .state = HOTSHELF_TODO_OPEN,
        .priority = request_has(request, ADD_PRIORITY) ? args[ADD_PRIORITY].number : kind->priority,
        .version = subject->known ? subject->fact.fields.version : 0,
        .created_ms = call->now_ms,
        .start_ms = start_ms,
        .due_ms = request_has(request, ADD_DUE)
                      ? args[ADD_DUE].number
                      : time_after(start_ms == UNSET ? call->now_ms : start_ms, kind->ttl_ms),
        .ended_ms = UNSET,
        .forget_ms = UNSET,
    };
}

static hotshelf_status add(struct call *call)
{
    const struct request *request = call->request;
    bool reopen = request_has(request, ADD_REOPEN);
    if (request_has(request, ADD_IFVERSION) && !reopen)
        return REFUSE(call, HOTSHELF_INVALID, "IFVERSION goes with REOPEN");
    struct subject subject;
    hotshelf_status status = look_up(call, &subject);
    if (status)
        return status;
    struct todo_changed *fact = &subject.fact;
    if (subject.known && (!reopen || fact->fields.state == HOTSHELF_TODO_OPEN))
        return reply_subject(call, &subject);
    status = check_version(call, &subject, request->args[ADD_IFVERSION].number);
    if (status)
        return status;

    fact->fields = fields_to_add(call, &subject);
    fact->data = request->args[ADD_DATA].text;
    if (fact->fields.level == HOTSHELF_TIMED && fact->fields.due_ms == UNSET)
        return REFUSE(call, HOTSHELF_INVALID, "a timed todo needs DUE, as kind %s has no TTL",
                      QUOTE(fact->kind));
    if (fact->fields.due_ms <= call->now_ms)
        return REFUSE(call, HOTSHELF_INVALID, "the deadline %" PRId64 " is not after now, %" PRId64,
                      fact->fields.due_ms, call->now_ms);
    if (!subject.known && subject.todos_of_user >= TODOS_PER_USER_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "user %s has %d todos, which is the limit",
                      QUOTE(fact->user), TODOS_PER_USER_MAX);
    return change(call, &subject, TODO_ADDED, HEAP_GROW);
}

const struct command todo_add = {"TODO.ADD",
                                 0x0202,
                                 COMMAND_WRITE,
                                 PARAMS(add_params),
                                 add,
                                 prefetch_user,
                                 "Gives a user a todo, unless it exists, and replies it."};

enum { DONE_IFVERSION = 3 };

static const struct param done_params[] = {IDENTITY_PARAMS, [DONE_IFVERSION] = {IFVERSION_PARAM}};

static hotshelf_status done(struct call *call)
{
    struct subject subject;
    hotshelf_status status = look_up(call, &subject);
    if (status)
        return status;
    struct todo_changed *fact = &subject.fact;
    if (!subject.known)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no todo %s of kind %s",
                      QUOTE(fact->user), QUOTE(fact->ref), QUOTE(fact->kind));
    if (fact->fields.state == HOTSHELF_TODO_DONE)
        return reply_subject(call, &subject);
    if (fact->fields.state != HOTSHELF_TODO_OPEN)
        return REFUSE(call, HOTSHELF_CONFLICT, "todo %s is already %s", QUOTE(fact->ref),
                      todo_state_words[fact->fields.state]);
    status = check_version(call, &subject, call->request->args[DONE_IFVERSION].number);
    if (status)
        return status;
    const struct kind *kind = heap_peek(&call->writer->state.heap, subject.kind);
    fact->fields.state = HOTSHELF_TODO_DONE;
    fact->fields.ended_ms = call->now_ms;
    fact->fields.forget_ms = time_after(call->now_ms, kind->policy.keep_ms);
    return change(call, &subject, TODO_DONE, HEAP_UPKEEP);
}

const struct command todo_done = {"TODO.DONE",
                                  0x0203,
                                  COMMAND_WRITE,
                                  PARAMS(done_params),
                                  done,
                                  prefetch_user,
                                  "Marks a todo as done, and replies it."};
