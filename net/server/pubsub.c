#include "net/server/pubsub.h"

#include "engine/values/glob.h"
#include "net/server/session.h"
#include "net/server/session_call.h"

#include <errno.h>
#include <stdlib.h>

#define SUBSCRIPTIONS_MAX 16
#define SUBSCRIPTION_NAME_MAX 64

/* One allocation, which the session frees. */
struct subscriptions {
    size_t count;
    struct subscription {
        bool is_pattern;
        uint8_t size;
        char name[SUBSCRIPTION_NAME_MAX];
    } each[SUBSCRIPTIONS_MAX];
};

static struct bytes name_of(const struct subscription *subscription)
{
    return (struct bytes){subscription->name, subscription->size};
}

size_t pubsub_count(const struct session *session, enum subscription_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; session->subscriptions && i < session->subscriptions->count; i++)
        count += session->subscriptions->each[i].is_pattern == (kind == SUBSCRIPTION_PATTERN);
    return count;
}

/* Begins a message: a push in RESP3, and a list in RESP2. */
static void reply_push(struct reply *reply, size_t count, const char *kind)
{
    size_t start = reply->out->size;
    reply_list(reply, count);
    if (reply->format == &resp3_format && !reply->out->failed)
        reply->out->data[start] = '>';
    reply_word(reply, kind);
}

void pubsub_publish(struct server *server, const char *channel, const char *message)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        for (size_t i = 0; session->subscriptions && i < session->subscriptions->count; i++) {
            const struct subscription *wanted = &session->subscriptions->each[i];
            if (wanted->is_pattern ? !glob_matches(name_of(wanted), bytes_of(channel), &(size_t){0})
                                   : !bytes_equal(name_of(wanted), bytes_of(channel)))
                continue;
            struct reply reply = {session->is_interrupted ? &session->out_aside : &session->out,
                                  session->format};
            reply_push(&reply, wanted->is_pattern ? 4 : 3,
                       wanted->is_pattern ? "pmessage" : "message");
            if (wanted->is_pattern)
                reply_text(&reply, name_of(wanted));
            reply_word(&reply, channel);
            reply_word(&reply, message);
            session_mark_dirty(session);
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
        struct bytes name = call_word(call, i);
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
        size_t place = find(all, is_pattern, call_word(call, i));
        if (place < all->count)
            all->each[place] = all->each[--all->count];
        confirm(call, kind, call_word(call, i), all->count);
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

/* Works on a copy, so that a refusal leaves the subscriptions as they were. */
static hotshelf_status change(struct call *call, bool adds, enum subscription_kind kind)
{
    struct session *session = call_session(call);
    if (session->protocol != PROTOCOL_RESP)
        return REFUSE(call, HOTSHELF_ERR, "%s is only for RESP", call->request->command->name);
    struct subscriptions all =
        session->subscriptions ? *session->subscriptions : (struct subscriptions){0};
    hotshelf_status status =
        (adds ? subscribe : unsubscribe)(call, &all, kind == SUBSCRIPTION_PATTERN);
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

hotshelf_status pubsub_subscribe(struct call *call, enum subscription_kind kind)
{
    return change(call, true, kind);
}

hotshelf_status pubsub_unsubscribe(struct call *call, enum subscription_kind kind)
{
    return change(call, false, kind);
}

void pubsub_hand_over(struct session *session, struct handover *handover)
{
    bool has_any = session->subscriptions != NULL;
    HANDOVER(handover, has_any);
    if (has_any && handover->is_successor)
        session->subscriptions = calloc(1, sizeof *session->subscriptions);
    if (has_any && handover_check(handover, session->subscriptions ? 0 : -ENOMEM))
        HANDOVER(handover, *session->subscriptions);
}
