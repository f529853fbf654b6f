#include "net/server/session_call.h"

#include "net/server/session.h"

struct session_call {
    struct call call;
    struct session *session;
    bool latest;
};

hotshelf_status session_call_run(struct session *session, const struct request *request,
                                 bool latest, struct reply *reply)
{
    struct refusal refusal;
    struct session_call run = {
        {.request = request, .reply = reply, .refusal = &refusal}, session, latest};
    return command_run(&run.call);
}

struct session *call_session(const struct call *call)
{
    return OWNER_OF(call, struct session_call, call)->session;
}

struct server *call_server(const struct call *call)
{
    return call_session(call)->server;
}

uint64_t call_session_id(const struct call *call)
{
    return call_session(call)->id;
}

struct server *call_server_of_wait(const struct wait *wait)
{
    return OWNER_OF(wait, struct session, wait)->server;
}

bool call_sees_latest(const struct call *call)
{
    return OWNER_OF(call, struct session_call, call)->latest;
}

bool call_follows_deferred_replies(const struct call *call)
{
    return call_session(call)->deferred_count > 0;
}

uint64_t call_written_batch(const struct call *call)
{
    const struct session *session = call_session(call);
    bool is_pending = session->deferred_count > 0 || session->transaction.flags & COMMAND_WRITE;
    return is_pending ? UINT64_MAX : session->written_batch;
}

const struct param call_word_column[1] = {
    {.name = "argument", .type = PARAM_TEXT, .max = REQUEST_BYTES_MAX},
};

hotshelf_status call_refuse_subcommand(struct call *call)
{
    return REFUSE(call, HOTSHELF_ERR, "unknown subcommand or wrong number of arguments for %s %s",
                  call->request->command->name, QUOTE(call_word(call, 0)));
}
