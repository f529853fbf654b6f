/*
 * A session's errand: see net/routing/errand.h. Its request stays in the input, and the session is
 * stalled, until errands_reply().
 */
#pragma once

#include "net/protocol/frame.h"
#include "net/server/session.h"

/* Whether a request that is not queued is for other threads to carry out. */
bool errands_take(const struct session *session, const struct command *command);

/* `frame` has the arguments as they came. */
void errands_send(struct session *session, const struct request *request,
                  const struct frame *frame);

/* Whether a write, or an EXEC, is answered only once every shard has it. Asked before it runs. */
bool errands_confirm(const struct session *session, const struct command *command);

/* For such a write that has succeeded. Takes its reply, which begins there, out of the output. */
void errands_await_shards(struct session *session, size_t start);

bool errands_is_over(struct session *session);
hotshelf_status errands_reply(struct session *session, struct reply *reply);
