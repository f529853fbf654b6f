#include "net/server/commands/client_command.h"

#include "net/io/time.h"
#include "net/server/audit.h"
#include "net/server/commands/connection_commands.h"
#include "net/server/pubsub.h"
#include "net/server/session_call.h"

#include <inttypes.h>
#include <stdlib.h>

/* CLIENT LIST prints labels, so a space or a line end in one could forge a field there. */
hotshelf_status client_set_label(struct call *call, enum session_label label, struct bytes text)
{
    if (text.size > SESSION_LABEL_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a client's name may have %d bytes",
                      SESSION_LABEL_MAX);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '!' || text.data[i] > '~')
            return REFUSE(call, HOTSHELF_ERR,
                          "Client names cannot contain spaces, newlines or special characters.");
    char *copy = text.size > 0 ? strndup(text.data, text.size) : NULL;
    if (text.size > 0 && !copy)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory for the name");
    struct session *session = call_session(call);
    if (!session->savepoint || session->labels[label] != session->savepoint->labels[label])
        free(session->labels[label]);
    session->labels[label] = copy;
    return HOTSHELF_OK;
}

/* The fields that Redis clients expect about what a connection is doing. */
static void describe_activity(struct buffer *out, const struct session *session)
{
    const struct transaction *transaction = &session->transaction;
    bool is_in_multi = transaction->state != TRANSACTION_NONE;
    bool is_blocked = session->in_blocked.queued;
    char command[COMMAND_NAME_MAX + 1] = "NULL";
    int64_t came_ns;
    const struct command *last = session_last_command(session, &came_ns);
    for (size_t i = 0; last && i <= strlen(last->name); i++)
        command[i] = g_ascii_tolower(last->name[i]);
    buffer_printf(out,
                  " idle=%" PRId64 " flags=%s%s%s%s db=0 sub=%zu psub=%zu ssub=0 multi=%" PRId64
                  " watch=%zu qbuf-free=%zu argv-mem=0 multi-mem=%zu obl=0 oll=0 tot-mem=%zu"
                  " cmd=%s",
                  (time_ns(CLOCK_MONOTONIC) - came_ns) / (SECOND_MS * MS_NS),
                  session->subscriptions ? "P" : "", is_in_multi ? "x" : "", is_blocked ? "b" : "",
                  session->subscriptions || is_in_multi || is_blocked ? "" : "N",
                  pubsub_count(session, SUBSCRIPTION_CHANNEL),
                  pubsub_count(session, SUBSCRIPTION_PATTERN),
                  is_in_multi ? (int64_t)transaction->commands : -1,
                  watches_count(&session->watches), session->in.capacity - session->in.size,
                  transaction->frames.size, sizeof *session + session->counted_bytes, command);
}

static void describe_session(struct buffer *out, const struct session *session)
{
    const char *way = session->rings.region                  ? "rings"
                      : session->protocol == PROTOCOL_BINARY ? "binary"
                                                             : "resp";
    struct bytes tenant = session->credential ? session->credential->tenant.name : BYTES("");
    buffer_printf(out, "id=%" PRIu64 " addr=%s laddr=%s fd=%d name=%s age=%" PRId64, session->id,
                  session->peer.text, address_of_socket(session->fd, true).text, session->fd,
                  session_label(session, LABEL_NAME),
                  (session->server->now_ms - session->opened_ms) / SECOND_MS);
    describe_activity(out, session);
    buffer_printf(
        out, " qbuf=%zu omem=%zu resp=%d way=%s lib-name=%s lib-ver=%s rights=%x user=%.*s\n",
        session->in.size - session->in_used, session_unsent_bytes(session),
        session->format == &resp2_format ? 2 : 3, way, session_label(session, LABEL_LIBRARY),
        session_label(session, LABEL_LIBRARY_VERSION),
        session->credential ? session->credential->tenant.rights : 0, (int)tenant.size,
        tenant.data);
}

/* Sessions may end while a request yields, so the next is found again by its id. */
static struct queue_link *next_session(struct call *call, struct queue_link *link, size_t done)
{
    if ((done + 1) % PACER_STRIDE != 0)
        return TAILQ_NEXT(link, entry);
    uint64_t id = SESSION_OF(link, in_sessions)->id;
    link = reply_yield(call->reply) ? TAILQ_FIRST(&call_server(call)->sessions) : NULL;
    while (link && SESSION_OF(link, in_sessions)->id <= id)
        link = TAILQ_NEXT(link, entry);
    return link;
}

static bool is_of_tenant(const struct session *session, struct bytes name)
{
    return session->credential && bytes_equal(session->credential->tenant.name, name);
}

/* A tenant that is not an administrator sees only its own sessions. */
static bool may_see(const struct call *call, const struct session *session)
{
    const struct tenant *tenant = call->request->tenant;
    return !tenant || tenant->rights & RIGHT_ADMIN || is_of_tenant(session, tenant->name);
}

static void reply_sessions(struct call *call)
{
    struct buffer text = {0};
    struct queue_link *link = TAILQ_FIRST(&call_server(call)->sessions);
    for (size_t done = 0; link; link = next_session(call, link, done++)) {
        const struct session *session = SESSION_OF(link, in_sessions);
        if (may_see(call, session))
            describe_session(&text, session);
    }
    reply_text(call->reply, buffer_from(&text, 0));
    buffer_free(&text);
}

static void reply_own_session(struct call *call)
{
    struct buffer text = {0};
    describe_session(&text, call_session(call));
    reply_text(call->reply, buffer_from(&text, 0));
    buffer_free(&text);
}

/* What is left out matches any session. */
struct kill_filter {
    int64_t id;
    struct bytes address, tenant;
    bool includes_caller;
};

static hotshelf_status read_kill_filter(struct call *call, struct kill_filter *filter)
{
    size_t count = call->request->item_count;
    *filter = (struct kill_filter){.includes_caller = count == 2};
    if (count == 2)
        filter->address = call_word(call, 1);
    for (size_t at = 1; count > 2 && at < count; at += 2) {
        struct bytes name = call_word(call, at);
        struct bytes value = at + 1 < count ? call_word(call, at + 1) : BYTES("");
        if (is_word(name, "ADDR") && value.size > 0)
            filter->address = value;
        else if (is_word(name, "USER") && value.size > 0)
            filter->tenant = value;
        else if (is_word(name, "SKIPME") && (is_word(value, "yes") || is_word(value, "no")))
            filter->includes_caller = is_word(value, "no");
        else if (!is_word(name, "ID") || !parse_integer(value, &filter->id) || filter->id < 1)
            return REFUSE(call, HOTSHELF_ERR,
                          "CLIENT KILL takes ID id, ADDR host:port, USER tenant and SKIPME yes|no");
    }
    return HOTSHELF_OK;
}

static bool matches(const struct kill_filter *filter, const struct session *session)
{
    return (!filter->id || session->id == (uint64_t)filter->id) &&
           (!filter->tenant.data || is_of_tenant(session, filter->tenant)) &&
           (!filter->address.data || bytes_equal(filter->address, bytes_of(session->peer.text)));
}

/* It never yields, as an interlude could otherwise cut it off half done. */
static int64_t close_matching(struct call *call, const struct kill_filter *filter)
{
    int64_t count = 0;
    struct queue_link *link;
    TAILQ_FOREACH (link, &call_server(call)->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        bool is_caller = session == call_session(call);
        if (session->state == SESSION_BROKEN || (is_caller && !filter->includes_caller) ||
            !may_see(call, session) || !matches(filter, session))
            continue;
        if (is_caller)
            session_close(session);
        else
            session_break(session);
        count++;
    }
    return count;
}

static hotshelf_status kill_sessions(struct call *call)
{
    struct session *session = call_session(call);
    struct kill_filter filter;
    if (session->savepoint)
        return REFUSE(call, HOTSHELF_ERR,
                      "CLIENT KILL cannot be undone, so it cannot be inside a transaction");
    hotshelf_status status = read_kill_filter(call, &filter);
    if (status)
        return status;
    int64_t count = close_matching(call, &filter);
    server_revoke_permits(session->server);
    audit_command(session, call->request->command, call->request, HOTSHELF_OK);
    if (call->request->item_count == 2)
        return count > 0 ? reply_ok(call->reply) : REFUSE(call, HOTSHELF_ERR, "No such client");
    reply_integer(call->reply, count);
    return HOTSHELF_OK;
}

static hotshelf_status set_client_label(struct call *call, enum session_label label)
{
    hotshelf_status status =
        client_set_label(call, label, call_word(call, call->request->item_count - 1));
    return status ? status : reply_ok(call->reply);
}

static hotshelf_status client(struct call *call)
{
    struct session *session = call_session(call);
    struct bytes verb = call_word(call, 0);
    size_t count = call->request->item_count;
    if (count == 2 && is_word(verb, "SETNAME"))
        return set_client_label(call, LABEL_NAME);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(call_word(call, 1), "LIB-NAME"))
        return set_client_label(call, LABEL_LIBRARY);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(call_word(call, 1), "LIB-VER"))
        return set_client_label(call, LABEL_LIBRARY_VERSION);
    if (count >= 2 && is_word(verb, "KILL"))
        return kill_sessions(call);

    if (count == 1 && is_word(verb, "ID"))
        reply_integer(call->reply, (int64_t)session->id);
    else if (count == 1 && is_word(verb, "LIST"))
        reply_sessions(call);
    else if (count == 1 && is_word(verb, "INFO"))
        reply_own_session(call);
    else if (count == 1 && is_word(verb, "GETNAME") && session->labels[LABEL_NAME])
        reply_word(call->reply, session->labels[LABEL_NAME]);
    else if (count == 1 && is_word(verb, "GETNAME"))
        reply_null(call->reply);
    else
        return call_refuse_subcommand(call);
    return HOTSHELF_OK;
}

static const struct param client_params[] = {
    {WORDS(1), .help =
                   "`SETNAME name` names this connection, and `GETNAME` replies its name. `SETINFO"
                   " LIB-NAME name` and `SETINFO LIB-VER version` say which library the client "
                   "uses. `ID` replies this connection's id, and `INFO` a line about it. `LIST` "
                   "replies such a line for each connection of the same tenant, or for all to an "
                   "administrator. `KILL` closes those of them that match each of `ID id`, `ADDR "
                   "host:port` and `USER tenant` that is given, but not this one unless `SKIPME "
                   "no`, and replies how many."},
};

const struct command connection_client = {
    .name = "CLIENT",
    .opcode = OPCODE_CLIENT,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(client_params),
    .run = client,
    .help = "SETNAME, GETNAME, SETINFO, ID, INFO, LIST or KILL.",
    .example = "CLIENT SETNAME checkout-1",
};
