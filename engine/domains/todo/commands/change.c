/* The commands that change one todo, which are "direct calls" as opposed to TODO.SYNC. */
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/long_lists.h"
#include "engine/domains/todo/tasks/draft.h"

#include <inttypes.h>

#define LEVEL_PARAM                                                                                \
    .keyword = "LEVEL", .type = PARAM_CHOICE, .choices = todo_level_words,                         \
    .help = "A timed todo needs a deadline; a blocking one stops TODO.GATE."
#define DUE_PARAM .keyword = "DUE", .name = "time", .type = PARAM_TIME
#define PRIORITY_PARAM                                                                             \
    .keyword = "PRIORITY", .name = "n", .type = PARAM_INTEGER, .min = INT32_MIN, .max = INT32_MAX, \
    .help = "Within a level, todos of higher priority are listed first."
#define DATA_PARAM                                                                                 \
    .keyword = "DATA", .name = "bytes", .type = PARAM_TEXT, .max = TEXT_MAX,                       \
    .help = "Up to 4 KiB of your own, which is replied with the todo."
#define IFVERSION_PARAM                                                                            \
    .keyword = "IFVERSION", .name = "n", .type = PARAM_INTEGER, .fallback = UNSET,                 \
    .max = INT64_MAX - 1, .if_omitted = "any version"
#define START_PARAM                                                                                \
    .keyword = "START", .name = "time", .type = PARAM_TIME, .fallback = UNSET,                     \
    .help = "Until then the todo is left out of gates and default lists.",                         \
    .if_omitted = "it is shown at once"
#define CREATE_PARAM                                                                               \
    .keyword = "CREATE", .type = PARAM_FLAG,                                                       \
    .help = "Records an unknown todo as finished, so that a late TODO.ADD does not open it."
#define IFVERSION_HELP "Refuses with CONFLICT unless the todo is at this version."

/* The todo that a command names, brought up to date. Its version is 0 if it is not stored. */
struct subject {
    struct draft draft;
    uint32_t todos_of_user;
};

static hotshelf_status look_up(struct call *call, struct subject *subject)
{
    const union arg *args = call->request->args;
    struct draft *draft = &subject->draft;
    struct todo_record *record = &draft->record;
    *draft = (struct draft){{args[TODO_USER].text, args[TODO_KIND].text, args[TODO_REF].text}};
    hotshelf_status status = kind_require(call, record->kind, &draft->location.kind);
    if (status)
        return status;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, record->user);
    subject->todos_of_user = cursor.entries;
    if (!long_lists_find(&call->writer->state.heap, &cursor, draft->location.kind, record->ref))
        return HOTSHELF_OK;

    draft_copy(draft, call, record->user, &cursor);
    record->ref = args[TODO_REF].text; /* the entry's own copy would not outlast a removal */
    status = draft_catch_up(call, draft);
    if (status || call->now_ms < record->fields.forget_ms)
        return status;
    subject->todos_of_user--;
    record->fields.version = 0;
    return draft_forget(draft, call);
}

static hotshelf_status reply_draft(struct call *call, const struct draft *draft)
{
    todo_reply_record(call->reply, &draft->record);
    return HOTSHELF_OK;
}

static hotshelf_status change(struct call *call, struct subject *subject, enum todo_cause cause)
{
    struct draft *draft = &subject->draft;
    draft->record.fields.last_run = call->root->last_run;
    draft->is_direct = true;
    hotshelf_status status = draft_check_room(draft, call, subject->todos_of_user);
    if (!status)
        status = draft_emit(draft, call, cause);
    return status ? status : reply_draft(call, draft);
}

static hotshelf_status refuse_unknown(struct call *call, const struct todo_record *record)
{
    return todo_refuse_unknown(call, record->user, record->kind, record->ref);
}

static hotshelf_status check_open(struct call *call, const struct todo_record *record)
{
    if (record->fields.state == HOTSHELF_TODO_OPEN)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT, "todo %s is already %s", QUOTE(record->ref),
                  todo_state_words[record->fields.state]);
}

static hotshelf_status check_version(struct call *call, const struct todo_record *record,
                                     int64_t wanted)
{
    if (wanted == UNSET || wanted == record->fields.version)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT, "todo %s is at version %" PRId64 ", not %" PRId64,
                  QUOTE(record->ref), record->fields.version, wanted);
}

/* The options that ADD and UPDATE share. */
enum { LEVEL = TODO_REF + 1, DUE, PRIORITY, DATA, SHARED_END };

static hotshelf_status check_deadline(struct call *call, const struct draft *draft)
{
    const struct todo_fields *fields = &draft->record.fields;
    if (!todo_is_overdue(fields, call->now_ms))
        return draft_check_timed(draft, call);
    /* Without DUE, a deadline that is past comes from START and the kind's TTL. */
    int64_t given_ms = request_has(call->request, DUE) ? fields->due_ms : fields->start_ms;
    return REFUSE(call, HOTSHELF_INVALID,
                  "the deadline %" PRId64 " (%s) is not after now, %" PRId64 " (%s)%s",
                  fields->due_ms, date_text(fields->due_ms).text, call->now_ms,
                  date_text(call->now_ms).text, time_hint(given_ms));
}

static void take_options(const struct call *call, struct draft *draft)
{
    const struct request *request = call->request;
    struct todo_record *record = &draft->record;
    if (request_has(request, DUE))
        draft_set_due(draft, call, request->args[DUE].number);
    if (request_has(request, LEVEL))
        draft_set_level(draft, request->args[LEVEL].number);
    if (request_has(request, PRIORITY))
        record->fields.priority = request->args[PRIORITY].number;
    if (request_has(request, DATA))
        record->data = request->args[DATA].text;
}

enum { ADD_START = SHARED_END, ADD_REOPEN, ADD_IFVERSION };

static const struct param add_params[] = {
    TODO_REF_PARAMS,
    [LEVEL] = {LEVEL_PARAM, .if_omitted = "the kind's level"},
    [DUE] = {DUE_PARAM, .help = "The deadline. It must be in the future, and not before START.",
             .if_omitted = "the kind's TTL after START or now; with no TTL, none"},
    [PRIORITY] = {PRIORITY_PARAM, .if_omitted = "the kind's priority"},
    [DATA] = {DATA_PARAM, .if_omitted = "none"},
    [ADD_START] = {START_PARAM},
    [ADD_REOPEN] = {.keyword = "REOPEN",
                    .type = PARAM_FLAG,
                    .help = "Opens the todo afresh if it is finished."},
    [ADD_IFVERSION] =
        {IFVERSION_PARAM,
         .help = "With REOPEN, refuses with CONFLICT unless the finished todo is at this version."},
};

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
    struct draft *draft = &subject.draft;
    if (draft_is_stored(draft) && (!reopen || draft->record.fields.state == HOTSHELF_TODO_OPEN))
        return reply_draft(call, draft);

    draft_open(draft, call, request->args[ADD_START].number);
    take_options(call, draft);
    status = check_version(call, &draft->record, request->args[ADD_IFVERSION].number);
    if (!status)
        status = check_deadline(call, draft);
    if (!status)
        status = draft_check_start(draft, call);
    return status ? status : change(call, &subject, TODO_ADDED);
}

const struct command todo_add = {
    .name = "TODO.ADD",
    .opcode = 0x0202,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(add_params),
    .run = WRITER_ONLY(add),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Gives a user a todo, unless it exists, and replies it.",
    .example = "TODO.ADD ann invoice inv-1 PRIORITY 5",
};

enum { UPDATE_IFVERSION = SHARED_END };

static const struct param update_params[] = {
    TODO_REF_PARAMS,
    [LEVEL] = {LEVEL_PARAM, .if_omitted = "unchanged, unless a new DUE undoes an escalation"},
    [DUE] = {DUE_PARAM, .help = "The new deadline. It must be in the future, and not before START.",
             .if_omitted = "unchanged"},
    [PRIORITY] = {PRIORITY_PARAM, .if_omitted = "unchanged"},
    [DATA] = {DATA_PARAM, .if_omitted = "unchanged"},
    [UPDATE_IFVERSION] = {IFVERSION_PARAM, .help = IFVERSION_HELP},
};

static hotshelf_status update(struct call *call)
{
    struct subject subject;
    hotshelf_status status = look_up(call, &subject);
    if (status)
        return status;
    struct draft *draft = &subject.draft;
    if (!draft_is_stored(draft))
        return refuse_unknown(call, &draft->record);
    struct todo_record before = draft->record;
    take_options(call, draft);
    if (!draft_differs(draft, &before))
        return reply_draft(call, draft);

    status = check_open(call, &before);
    if (!status)
        status = check_version(call, &before, call->request->args[UPDATE_IFVERSION].number);
    if (!status)
        status = check_deadline(call, draft);
    if (!status && draft->record.fields.due_ms != before.fields.due_ms)
        status = draft_check_start(draft, call);
    return status ? status : change(call, &subject, TODO_UPDATED);
}

const struct command todo_update = {
    .name = "TODO.UPDATE",
    .opcode = 0x0206,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(update_params),
    .run = WRITER_ONLY(update),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Changes the given fields of an open todo, and replies it.",
    .example = "TODO.UPDATE ann invoice inv-1 DUE 2099-01-31T08:00:00Z",
};

enum { FINISH_IFVERSION = TODO_REF + 1, FINISH_CREATE, CLOSE_REASON };

static hotshelf_status finish(struct call *call, hotshelf_todo_state state, struct bytes reason)
{
    struct subject subject;
    hotshelf_status status = look_up(call, &subject);
    if (status)
        return status;
    struct draft *draft = &subject.draft;
    struct todo_record *record = &draft->record;
    if (!draft_is_stored(draft)) {
        if (!request_has(call->request, FINISH_CREATE))
            return refuse_unknown(call, record);
        draft_open(draft, call, UNSET);
        draft_set_due(draft, call, UNSET);
    }
    if (record->fields.state == state)
        return reply_draft(call, draft);
    status = check_open(call, record);
    if (!status)
        status = check_version(call, record, call->request->args[FINISH_IFVERSION].number);
    if (status)
        return status;
    draft_finish(draft, call, state);
    record->reason = reason;
    return change(call, &subject, state == HOTSHELF_TODO_DONE ? TODO_DONE : TODO_CLOSED);
}

static const struct param done_params[] = {
    TODO_REF_PARAMS,
    [FINISH_IFVERSION] = {IFVERSION_PARAM, .help = IFVERSION_HELP},
    [FINISH_CREATE] = {CREATE_PARAM},
};

static hotshelf_status mark_done(struct call *call)
{
    return finish(call, HOTSHELF_TODO_DONE, (struct bytes){0});
}

const struct command todo_done = {
    .name = "TODO.DONE",
    .opcode = 0x0203,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(done_params),
    .run = WRITER_ONLY(mark_done),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Marks a todo as done, and replies it.",
    .example = "TODO.DONE ann invoice inv-1",
};

static const struct param close_params[] = {
    TODO_REF_PARAMS,
    [FINISH_IFVERSION] = {IFVERSION_PARAM, .help = IFVERSION_HELP},
    [FINISH_CREATE] = {CREATE_PARAM},
    [CLOSE_REASON] = {.keyword = "REASON",
                      .name = "text",
                      .type = PARAM_TEXT,
                      .max = TODO_REASON_MAX,
                      .help = "Why it is closed, in up to 1 KiB.",
                      .if_omitted = "none"},
};

static hotshelf_status mark_closed(struct call *call)
{
    return finish(call, HOTSHELF_TODO_CLOSED, call->request->args[CLOSE_REASON].text);
}

const struct command todo_close = {
    .name = "TODO.CLOSE",
    .opcode = 0x0207,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(close_params),
    .run = WRITER_ONLY(mark_closed),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Ends a todo that need not be done, and replies it.",
    .example = "TODO.CLOSE ann invoice inv-2 CREATE REASON waived",
};

enum {
    PUT_START = SHARED_END,
    PUT_STATE,
    PUT_VERSION,
    PUT_CREATED,
    PUT_ENDED,
    PUT_REASON,
    PUT_FORGET,
    PUT_ESCALATED,
    PUT_BASELEVEL,
};

static const struct param put_params[] = {
    TODO_REF_PARAMS,
    [LEVEL] = {LEVEL_PARAM, .if_omitted = "the kind's level, or blocking with ESCALATED"},
    [DUE] =
        {DUE_PARAM, .or_dash = true,
         .help =
             "The deadline, or - for none. One that is past takes effect now, unless ESCALATED.",
         .if_omitted = "the kind's TTL after START or now; with no TTL, none"},
    [PRIORITY] = {PRIORITY_PARAM, .if_omitted = "the kind's priority"},
    [DATA] = {DATA_PARAM, .if_omitted = "none"},
    [PUT_START] = {START_PARAM},
    [PUT_STATE] = {.keyword = "STATE",
                   .type = PARAM_CHOICE,
                   .choices = todo_real_state_words,
                   .help = "The state to store it in.",
                   .if_omitted = "open"},
    [PUT_VERSION] = {.keyword = "VERSION",
                     .name = "n",
                     .type = PARAM_INTEGER,
                     .fallback = 1,
                     .min = 1,
                     .max = UINT32_MAX,
                     .help = "The version to store it with.",
                     .if_omitted = "1"},
    [PUT_CREATED] = {.keyword = "CREATED",
                     .name = "time",
                     .type = PARAM_TIME,
                     .help = "When it was created.",
                     .if_omitted = "now"},
    [PUT_ENDED] = {.keyword = "ENDED",
                   .name = "time",
                   .type = PARAM_TIME,
                   .help = "When it was finished. Not for an open todo.",
                   .if_omitted = "now, if it is finished"},
    [PUT_REASON] = {.keyword = "REASON",
                    .name = "text",
                    .type = PARAM_TEXT,
                    .max = TODO_REASON_MAX,
                    .help = "Why it was closed, in up to 1 KiB. Only for a closed todo.",
                    .if_omitted = "none"},
    [PUT_FORGET] = {.keyword = "FORGET",
                    .name = "time",
                    .type = PARAM_TIME,
                    .help = "When to forget a finished todo. If that is past, it is not stored.",
                    .if_omitted = "the kind's KEEP after ENDED"},
    [PUT_ESCALATED] = {.keyword = "ESCALATED",
                       .type = PARAM_FLAG,
                       .help = "Says that DUE has already passed under ONEXPIRE block."},
    [PUT_BASELEVEL] =
        {.keyword = "BASELEVEL",
         .type = PARAM_CHOICE,
         .fallback = UNSET,
         .choices = todo_level_words,
         .help =
             "With ESCALATED, the level to go back to if the deadline is moved into the future.",
         .if_omitted = "the kind's level"},
};

/* Fills in the draft from the request, with the version one lower, as emitting raises it. */
static void take_history(struct call *call, struct draft *draft)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    struct todo_fields *fields = &draft->record.fields;
    draft_open(draft, call, args[PUT_START].number);
    if (request_has(request, PUT_ESCALATED))
        fields->level = HOTSHELF_BLOCKING;
    take_options(call, draft);
    fields->version = args[PUT_VERSION].number - 1;
    fields->last_run = call->root->last_run;
    draft->is_direct = true;
    if (request_has(request, PUT_CREATED))
        fields->created_ms = args[PUT_CREATED].number;
    fields->escalated = request_has(request, PUT_ESCALATED);
    fields->base_level = args[PUT_BASELEVEL].number;
    if (args[PUT_STATE].number == HOTSHELF_TODO_OPEN)
        return;
    fields->state = args[PUT_STATE].number;
    fields->ended_ms = request_has(request, PUT_ENDED) ? args[PUT_ENDED].number : call->now_ms;
    fields->forget_ms = request_has(request, PUT_FORGET)
                            ? args[PUT_FORGET].number
                            : time_after(fields->ended_ms, draft_kind(call, draft)->policy.keep_ms);
    draft->record.reason = args[PUT_REASON].text;
}

static hotshelf_status put(struct call *call)
{
    static const enum todo_cause causes[] = {TODO_ADDED, TODO_DONE, TODO_CLOSED, TODO_EXPIRED};
    const struct request *request = call->request;
    int64_t state = request->args[PUT_STATE].number;
    if (state == HOTSHELF_TODO_OPEN &&
        (request_has(request, PUT_ENDED) || request_has(request, PUT_FORGET)))
        return REFUSE(call, HOTSHELF_INVALID, "an open todo cannot have ENDED or FORGET");
    if (request_has(request, PUT_ESCALATED) &&
        (!request_has(request, DUE) || request->args[DUE].number == UNSET))
        return REFUSE(call, HOTSHELF_INVALID, "an ESCALATED todo needs the DUE that has passed");
    if (request_has(request, PUT_BASELEVEL) && !request_has(request, PUT_ESCALATED))
        return REFUSE(call, HOTSHELF_INVALID, "BASELEVEL goes with ESCALATED");
    if (state != HOTSHELF_TODO_CLOSED && request_has(request, PUT_REASON))
        return REFUSE(call, HOTSHELF_INVALID, "only a closed todo can have a REASON");
    struct subject subject;
    hotshelf_status status = look_up(call, &subject);
    if (status)
        return status;
    struct draft *draft = &subject.draft;
    bool is_new = !draft_is_stored(draft);
    if (is_new)
        take_history(call, draft);
    bool stores = is_new && call->now_ms < draft->record.fields.forget_ms;
    reply_integer(call->reply, stores);
    if (!stores || (state == HOTSHELF_TODO_OPEN && (status = draft_check_timed(draft, call))) ||
        (status = draft_check_start(draft, call)) ||
        (status = draft_check_room(draft, call, subject.todos_of_user)) ||
        (status = draft_emit(draft, call, causes[state])))
        return status;
    return draft_apply_late_deadline(call, draft);
}

const struct command todo_put = {
    .name = "TODO.PUT",
    .opcode = 0x020e,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(put_params),
    .run = WRITER_ONLY(put),
    .probe = WRITER_ONLY(todo_probe),
    .help = "Stores a todo from elsewhere, in any state, unless it exists. Replies 1 if it did.",
    .example = "TODO.PUT bob invoice inv-4 STATE done VERSION 3 CREATED 2025-03-01T09:00:00Z",
};
