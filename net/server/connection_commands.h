/* The commands that are about the connection or the server, rather than the data. */
#pragma once

#include "net/server/session.h"

#define REDIS_VERSION "7.2.0" /* whose replies these are; clients choose features by it */
#define CONNECTION_FLAGS (COMMAND_CONNECTION | COMMAND_REDIS)

/* Fills the table with every command: the engine's and these. */
void connection_table_init(struct command_table *table);

hotshelf_status connection_run(struct session *session, const struct request *request,
                               struct reply *reply);

/* For the handlers. */
struct session *connection_session(struct call *call);
extern const struct param connection_words[1];
#define WORDS(fewest) .type = PARAM_LIST, .min = (fewest), COLUMNS(connection_words)

static inline struct bytes connection_word(const struct call *call, size_t position)
{
    return request_item(call->request, position, 0).text;
}

/* Refuses the first argument as a subcommand, or the number of arguments after it. */
hotshelf_status connection_refuse_subcommand(struct call *call);

extern const struct command about_command, about_config, about_info, about_time;
extern const struct command transaction_multi, transaction_exec, transaction_discard;

/* Adds a request's frame to an open transaction, and replies. False if it is full. */
bool transaction_queue(struct session *session, struct bytes frame, struct reply *reply);
void transaction_end(struct session *session);
