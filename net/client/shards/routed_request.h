/* A request that is kept until its reply has been handed over, and where it is to go. */
#pragma once

#include "net/client/shards/router.h"

enum destination {
    TO_ANY_SHARD,
    TO_SLOT,
    TO_CATALOG,
    TO_OWN_NODE,
    TO_USERS_SHARDS, /* a COUPON.GIVE whose users are in several slots */
    TO_ALL_SHARDS,
    TO_NOWHERE, /* it has been refused here */
};

enum request_state {
    REQUEST_UNSENT,
    REQUEST_IN_FLIGHT,
    REQUEST_BOUNCED, /* it has not run, and its answer stands only if no further try is made */
    REQUEST_ANSWERED,
};

struct routed_request {
    struct routed_request *previous, *next;
    const struct command *command; /* null if it is unknown */
    const char *name;
    enum destination destination;
    uint16_t slot;
    enum request_state state;
    size_t member;
    bool is_tried;            /* in the current round of its pipeline's retries */
    bool is_after_multi;      /* up to and including EXEC or DISCARD */
    bool follows_failed_send; /* in its transaction */
    uint32_t holders;
    int status;
    struct buffer answer; /* an encoded value or, with a negative status, a message and a zero */
    size_t count;
    hotshelf_value args[];
};

/* With one holder, and its destination chosen. Null for want of memory. */
struct routed_request *routed_request_new(struct router *router, const struct command *command,
                                          const char *name, const hotshelf_value *args,
                                          size_t count);
void routed_request_release(struct routed_request *request);

/* Whether it is that command about the connection, with no arguments. */
static inline bool routed_request_is(const struct routed_request *request, uint16_t opcode)
{
    return request->command && request->command->opcode == opcode && request->count == 0;
}

static inline bool routed_request_may_write(const struct routed_request *request)
{
    return !request->command || request->command->flags & COMMAND_WRITE;
}

/* The member for a destination that is one of the first four. */
size_t routed_member(const struct router *router, enum destination destination, uint16_t slot);

/* These send it to a member and receive its reply. What comes back is its answer. */
int routed_request_send(struct router *router, struct routed_request *request, size_t member);
int routed_request_receive(struct router *router, struct routed_request *request);

/* Empties its answer, for the caller to write a value there. */
struct reply routed_request_reply(struct routed_request *request);

/* Answers it with a refusal, whose message has its word already, or with a negative errno. */
void routed_request_fail(struct routed_request *request, int status, const char *message);

/* The same with a refusal's word put in front. */
void routed_request_refuse(struct routed_request *request, hotshelf_status status,
                           const char *problem);

/* After the last try. A routing handle's caller never sees MOVED. */
void routed_request_give_up(struct routed_request *request);

/* Encodes a decoded value again. */
void routed_put_value(struct reply *reply, const hotshelf_value *value);
