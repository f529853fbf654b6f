#include "net/server/pubsub.h"

#include "engine/values/glob.h"
#include "net/failover/sentinel.h"
#include "net/server/connection_commands.h"

#include <stdlib.h>

static struct bytes name_of(const struct subscription *subscription)
{
    return (struct bytes){subscription->name, subscription->size};
}

/* RESP3 has a type of its own for these, which is otherwise a list. */
static void reply_push(struct reply *reply, size_t count, const char *kind)
{
    size_t start = reply->out->size;
    reply_list(reply, count);
    if (reply->format == &resp3_format && !reply->out->failed)
        reply->out->data[start] = '>';
    reply_word(reply, kind);
}

void subscriptions_publish(struct server *server, const char *channel, const char *message)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        for (size_t i = 0; session->subscriptions && i < session->subscriptions->count; i++) {
            const struct subscription *wanted = &session->subscriptions->each[i];
            if (wanted->is_pattern ? !glob_matches(name_of(wanted), bytes_of(channel), &(size_t){0})
                                   : !bytes_equal(name_of(wanted), bytes_of(channel)))
                continue;
            struct reply reply = {&session->out, session->format};
            reply_push(&reply, wanted->is_pattern ? 4 : 3,
                       wanted->is_pattern ? "pmessage" : "message");
            if (wanted->is_pattern)
                reply_text(&reply, name_of(wanted));
            reply_word(&reply, channel);
            reply_word(&reply, message);
            session_touch(session);
        }
    }
}

static size_t find(const struct subscriptions *all, bool is_pattern, struct bytes name)
{
    size_t place = 0;
    while (place < all->count && (all->each[place].is_pattern != is_pattern ||
                                  !bytes_equal(name_of(&all->each[place]), name)))
        place++;
    return place;
}

static void confirm(struct call *call, const char *kind, struct bytes name, size_t count)
{
    reply_push(call->reply, 3, kind);
    if (name.data)
        reply_text(call->reply, name);
    else
        reply_null(call->reply);
    reply_integer(call->reply, (int64_t)count);
}

static hotshelf_status subscribe(struct call *call, struct subscriptions *all, bool is_pattern)
{
    for (size_t i = 0; i < call->request->item_count; i++) {
        struct bytes name = connection_word(call, i);
        size_t place = find(all, is_pattern, name);
        if (place == SUBSCRIPTIONS_MAX || name.size > SUBSCRIPTION_NAME_MAX)
            return REFUSE(call, HOTSHELF_TOO_LARGE,
                          "a client may subscribe to %d names of %d bytes", SUBSCRIPTIONS_MAX,
                          SUBSCRIPTION_NAME_MAX);
        all->each[place] = (struct subscription){is_pattern, (uint8_t)name.size};
        bytes_copy(all->each[place].name, name);
        all->count = MAX(all->count, place + 1);
        confirm(call, is_pattern ? "psubscribe" : "subscribe", name, all->count);
    }
    return HOTSHELF_OK;
}

static hotshelf_status unsubscribe(struct call *call, struct subscriptions *all, bool is_pattern)
{
    const char *kind = is_pattern ? "punsubscribe" : "unsubscribe";
    size_t start = call->reply->out->size;
    for (size_t i = 0; i < call->request->item_count; i++) {
        size_t place = find(all, is_pattern, connection_word(call, i));
        if (place < all->count)
            all->each[place] = all->each[--all->count];
        confirm(call, kind, connection_word(call, i), all->count);
    }
    for (size_t place = all->count; call->request->item_count == 0 && place-- > 0;) {
        if (all->each[place].is_pattern != is_pattern)
            continue;
        confirm(call, kind, name_of(&all->each[place]), all->count - 1);
        all->each[place] = all->each[--all->count];
    }
    if (call->reply->out->size == start)
        confirm(call, kind, (struct bytes){0}, all->count);
    return HOTSHELF_OK;
}

static hotshelf_status change(struct call *call)
{
    const struct command *command = call->request->command;
    struct session *session = connection_session(call);
    if (sentinel_require_cluster(call))
        return HOTSHELF_ERR;
    if (session->protocol != PROTOCOL_RESP)
        return REFUSE(call, HOTSHELF_ERR, "%s is only for RESP", command->name);
    struct subscriptions all =
        session->subscriptions ? *session->subscriptions : (struct subscriptions){0};
    bool adds = command == &subscriptions_subscribe || command == &subscriptions_psubscribe;
    hotshelf_status status = (adds ? subscribe : unsubscribe)(call, &all, command->name[0] == 'P');
    if (status)
        return status;
    struct subscriptions *kept = all.count > 0 ? malloc(sizeof all) : NULL;
    if (all.count > 0 && !kept)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory for the subscription");
    if (kept)
        *kept = all;
    free(session->subscriptions);
    session->subscriptions = kept;
    return HOTSHELF_OK;
}

#define FLAGS (CONNECTION_FLAGS | COMMAND_NO_MULTI)

static const struct param any_words[] = {{WORDS(0)}};
static const struct param some_words[] = {{WORDS(1)}};

const struct command subscriptions_subscribe = {
    .name = "SUBSCRIBE",
    .opcode = 0x0016,
    .flags = FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(some_words),
    .run = change,
    .help = "Listens on channels. Only Sentinel's, such as +switch-master, have messages.",
};
const struct command subscriptions_psubscribe = {
    .name = "PSUBSCRIBE",
    .opcode = 0x0017,
    .flags = FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(some_words),
    .run = change,
    .help = "Listens on the channels that match patterns.",
};
const struct command subscriptions_unsubscribe = {
    .name = "UNSUBSCRIBE",
    .opcode = 0x0018,
    .flags = FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(any_words),
    .run = change,
    .help = "Stops listening on channels, or on all.",
};
const struct command subscriptions_punsubscribe = {
    .name = "PUNSUBSCRIBE",
    .opcode = 0x0019,
    .flags = FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(any_words),
    .run = change,
    .help = "Stops listening by patterns, or by all.",
};
