#include "net/server/access.h"

#include "net/server/audit.h"
#include "net/server/session_call.h"

hotshelf_status access_refuse_unauthenticated(struct refusal *refusal)
{
    return refusal_set(refusal, HOTSHELF_NOAUTH,
                       "Authentication required: send AUTH with a tenant and its token");
}

hotshelf_status access_check(const struct session *session, struct request *request,
                             struct refusal *refusal)
{
    uint16_t flags = request->command->flags;
    if (!session->server->options.tenants || flags & COMMAND_OPEN)
        return HOTSHELF_OK;
    /* A local client could attach, so it needs no right to read. Events still go by its login. */
    if (session->local && flags & COMMAND_READ) {
        if (session->credential && flags & COMMAND_TOPIC)
            request->tenant = &session->credential->tenant;
        return HOTSHELF_OK;
    }
    if (session->local && request->command->opcode == OPCODE_MAXSTALENESS)
        return HOTSHELF_OK;
    if (!session->credential)
        return access_refuse_unauthenticated(refusal);
    request->tenant = &session->credential->tenant;
    if (session->routing.is_forwarding && request->tenant->rights & RIGHT_SHARD &&
        command_is_for_all_shards(request->command))
        request->tenant = &session->routing.tenant;
    /* A write that waits for work that it began itself can no longer be refused. */
    if (flags & COMMAND_WRITE && wait_has_begun(&session->wait))
        return HOTSHELF_OK;
    return rights_check(request, refusal);
}

hotshelf_status access_verify(const struct session *session, struct bytes name, struct bytes token,
                              const struct credential **credential, struct refusal *refusal)
{
    const struct server *server = session->server;
    *credential = server->options.tenants ? tenants_log_in(&server->tenants, name, token) : NULL;
    /* Without tenants, this is Redis with its default user alone. */
    if (*credential || (!server->options.tenants && bytes_equal(name, BYTES("default"))))
        return HOTSHELF_OK;
    audit_failed_login(session, name);
    return refusal_set(refusal, HOTSHELF_WRONGPASS,
                       "invalid username-password pair or user is disabled.");
}

/* Points each session at its line in the new file. Returns how many had none, and were closed. */
static uint32_t move_sessions(struct server *server, const struct tenants *next)
{
    const struct credential *successors[TENANT_LINES_MAX];
    const struct tenants *last = &server->tenants;
    for (size_t i = 0; i < last->count; i++)
        successors[i] = tenants_find(next, last->each[i].tenant.name, last->each[i].hash);
    uint32_t closed = 0;
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (!session->credential)
            continue;
        const struct credential *certified = session->certified; /* which needs no token */
        session->certified = certified ? tenants_named(next, certified->tenant.name) : NULL;
        session->credential = session->credential == certified
                                  ? session->certified
                                  : successors[session->credential - last->each];
        if (session->credential)
            continue;
        session_close(session);
        session_mark_dirty(session);
        closed++;
    }
    return closed;
}

/* Whether all who may replicate under the first may do so under the second. */
static bool keeps_replicators(const struct tenants *first, const struct tenants *second)
{
    for (const struct credential *one = first->each; one < first->each + first->count; one++) {
        const struct credential *other = tenants_find(second, one->tenant.name, one->hash);
        if (one->tenant.rights & RIGHT_REPLICATE &&
            !(other && other->tenant.rights & RIGHT_REPLICATE))
            return false;
    }
    return true;
}

void access_reload(struct server *server)
{
    struct tenants next;
    struct failure cause;
    if (!server->options.tenants)
        return;
    if (tenants_load(&next, server->options.tenants, &cause)) {
        notice_printf(server->options.notice, "keeping the tenants as they were: %s", cause.text);
        return;
    }
    server_revoke_permits(server);
    uint32_t closed = move_sessions(server, &next);
    if (!keeps_replicators(&server->tenants, &next) || !keeps_replicators(&next, &server->tenants))
        server->replication.ops->replicate_rights_changed(server->replication.self);
    tenants_free(&server->tenants);
    server->tenants = next;
    notice_printf(server->options.notice, "reloaded the tenants: %zu tokens, %u connections closed",
                  next.count, closed);
}
