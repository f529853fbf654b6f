#include "net/server/audit.h"

#include "net/server/session.h"
#include "net/server/session_call.h"

#include <inttypes.h>

#define REFUSALS_PER_SECOND 100
#define WORDS_SHOWN 2 /* a subcommand and a setting, but not its value; or a host and a port */
#define CLIENT_WORDS_SHOWN 9 /* KILL and its filters */

/* Anyone who reaches the port can be refused, so only so many refusals are logged in a second. */
static bool admits_refusal(const struct session *session)
{
    return ++session->server->audited_refusals <= REFUSALS_PER_SECOND;
}

void audit_tick(struct server *server)
{
    if (server->audited_refusals > REFUSALS_PER_SECOND)
        notice_printf(server->options.notice, "audit: %" PRIu64 " further refusals in that second",
                      server->audited_refusals - REFUSALS_PER_SECOND);
    server->audited_refusals = 0;
}

/* The name of what it acts on. */
static void append_subject(GString *line, const struct request *request)
{
    const struct command *command = request->command;
    if (command->param_count == 0 || !(command->is_audited || command->flags & COMMAND_CONNECTION))
        return; /* so USER.ERASE leaves no name behind */
    const struct param *first = command->params;
    size_t shown = command->opcode == OPCODE_CLIENT ? CLIENT_WORDS_SHOWN : WORDS_SHOWN;
    for (size_t i = 0; first->columns == call_word_column && i < MIN(request->item_count, shown);
         i++)
        g_string_append_printf(line, " %s", QUOTE(request_item(request, i, 0).text));
    if (first->type == PARAM_CHOICE && param_is_required(first))
        g_string_append_printf(line, " %s", first->choices[request->args[0].number]);
    if ((first->type == PARAM_NAME || first->type == PARAM_IDENTIFIER) && param_is_required(first))
        g_string_append_printf(line, " %s", QUOTE(request->args[0].text));
}

static void log_command(const struct session *session, const struct command *command,
                        const struct request *request, hotshelf_status status, const char *within)
{
    notice_sink *sink = session->server->options.notice;
    if (!sink || (!request && !admits_refusal(session)))
        return;
    g_autoptr(GString) line = g_string_new(command->name);
    if (request)
        append_subject(line, request);
    if (session->credential)
        g_string_append_printf(line, " by tenant %s", QUOTE(session->credential->tenant.name));
    notice_printf(sink, "audit: %s from %s%s: %s", line->str, session->peer.text, within,
                  hotshelf_status_word(status));
}

void audit_command(const struct session *session, const struct command *command,
                   const struct request *request, hotshelf_status status)
{
    log_command(session, command, request, status, session->savepoint ? ", in a transaction" : "");
}

void audit_nested(const struct session *session, const struct command *command,
                  const struct request *request, hotshelf_status status)
{
    log_command(session, command, request, status, ", in a message");
}

void audit_failed_login(const struct session *session, struct bytes tenant)
{
    const struct server *server = session->server;
    if (!admits_refusal(session))
        return;
    bool is_known = tenants_named(&server->tenants, tenant) != NULL;
    notice_printf(server->options.notice, "audit: failed login as %s%s from %s",
                  is_known ? "tenant " : "an unknown tenant", is_known ? QUOTE(tenant) : "",
                  session->peer.text);
}

void audit_failed_handshake(const struct session *session, struct bytes cause)
{
    if (admits_refusal(session))
        notice_printf(session->server->options.notice, "audit: failed TLS handshake from %s: %.*s",
                      session->peer.text, (int)cause.size, cause.data);
}
