/* What the handler of a COMMAND_CONNECTION row can use: its session, and the server. */
#pragma once

#include "engine/command/command.h"
#include "net/protocol/opcodes.h"

#define CONNECTION_FLAGS (COMMAND_CONNECTION | COMMAND_REDIS)

struct server;
struct session;

/* Runs the handler, and replies. With `latest`, the reply will be deferred as a write's is. */
hotshelf_status session_call_run(struct session *session, const struct request *request,
                                 bool latest, struct reply *reply);

struct server *call_server(const struct call *call);
struct session *call_session(const struct call *call);
uint64_t call_session_id(const struct call *call);

/* For the `is_over` of such a handler's wait. */
struct server *call_server_of_wait(const struct wait *wait);

/* Whether it may see unpublished state, and whether earlier replies still wait for a batch. */
bool call_sees_latest(const struct call *call);
bool call_follows_deferred_replies(const struct call *call);

/* The log's batch that has all the session's writes; UINT64_MAX while some are unanswered. */
uint64_t call_written_batch(const struct call *call);

/* A parameter that takes the rest of the request as plain words, for the handler to parse. */
extern const struct param call_word_column[1];
#define WORDS(fewest) .type = PARAM_LIST, .min = (fewest), COLUMNS(call_word_column)

static inline struct bytes call_word(const struct call *call, size_t position)
{
    return request_item(call->request, position, 0).text;
}

/* Refuses the first word as a subcommand, or the number of words after it. */
hotshelf_status call_refuse_subcommand(struct call *call);
