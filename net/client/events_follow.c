/* hotshelf_events_follow(): read, hand over, acknowledge, and again. */
#include "net/client/events_follow.h"

#include "engine/domains/events/commands/events_commands.h"
#include "net/client/typed.h"

#include <errno.h>
#include <inttypes.h>

#define BATCH 1000
#define BLOCK_MAX_MS 10000 /* so that a server that has gone silent is noticed */

static int read_batch(const struct event_following *following, uint32_t block_ms,
                      const hotshelf_value **reply)
{
    hotshelf_value args[7] = {typed_word(following->topic), typed_word("COUNT"),
                              hotshelf_arg_integer(BATCH), typed_word("BLOCK"),
                              hotshelf_arg_integer(block_ms)};
    size_t count = 5;
    if (*following->position != HOTSHELF_RESUME) {
        args[count++] = typed_word("AFTER");
        args[count++] = hotshelf_arg_integer(*following->position);
    } else if (following->consumer.data) {
        args[count++] = typed_word("AS");
        args[count++] = hotshelf_arg(following->consumer);
    }
    return typed_call(following->handle, HOTSHELF_LIST, &events_read, args, count, reply);
}

/* Returns what the handler last returned. */
static int hand_over(const struct event_following *following, hotshelf_items events)
{
    /* The reply is taken from the handle, so that the handler can make calls of its own. */
    hotshelf *handle = following->handle;
    struct buffer in = handle->in;
    struct buffer values = handle->values;
    handle->in = handle->values = (struct buffer){0};
    handle->in_used = 0;
    int verdict = 0;
    for (size_t i = 0; i < events.count && verdict == 0; i++) {
        hotshelf_event event = typed_event(&events.items[i]);
        verdict = following->handler(following->context, &event);
        if (verdict >= 0)
            *following->position = event.id;
    }
    buffer_free(&in);
    buffer_free(&values);
    return verdict;
}

static int acknowledge(const struct event_following *following, int64_t id)
{
    const hotshelf_value args[] = {typed_word(following->topic), hotshelf_arg(following->consumer),
                                   hotshelf_arg_integer(id)};
    const hotshelf_value *reply;
    return typed_call(following->handle, HOTSHELF_BYTES, &events_ack, args, COUNT_OF(args), &reply);
}

static int ask_info(const struct event_following *following, const hotshelf_value **info)
{
    hotshelf_value topic = typed_word(following->topic);
    return typed_call(following->handle, HOTSHELF_MAP, &events_info, &topic, 1, info);
}

/* The first ACK stops the topic from dropping events, so that the second names the oldest. */
int events_follow_create_consumer(hotshelf *handle, const char *topic, hotshelf_bytes consumer)
{
    const struct event_following *following = &(struct event_following){handle, topic, consumer};
    const hotshelf_value *info;
    int result = ask_info(following, &info);
    if (result || typed_has_consumer(info, consumer))
        return result;
    if ((result = acknowledge(following, 0)) || (result = ask_info(following, &info)))
        return result;
    return acknowledge(following, typed_id_before_oldest(info));
}

int hotshelf_events_follow(hotshelf *handle, const char *topic, hotshelf_bytes consumer,
                           int64_t *position, uint32_t idle_ms, hotshelf_event_handler *handler,
                           void *context)
{
    struct kept_name name;
    int64_t own_position = HOTSHELF_RESUME;
    struct event_following following = {
        handle, topic, typed_keep(&name, consumer), position, idle_ms, handler, context};
    if (handle->routing)
        return handle->routing->follow(handle->routing, &following);
    if (!position)
        following.position = &own_position;
    bool resumes = consumer.data && *following.position == HOTSHELF_RESUME;
    int result = resumes ? events_follow_create_consumer(handle, topic, following.consumer) : 0;
    if (result)
        return result;
    for (uint32_t left_ms = idle_ms;;) {
        const hotshelf_value *reply;
        uint32_t block_ms = MIN(left_ms, BLOCK_MAX_MS);
        result = read_batch(&following, block_ms, &reply);
        if (result)
            return result;
        if (reply->list.count == 0) {
            left_ms -= idle_ms == HOTSHELF_FOREVER ? 0 : block_ms;
            if (left_ms == 0)
                return 0;
            continue;
        }
        left_ms = idle_ms;
        int64_t before = *following.position;
        int verdict = hand_over(&following, reply->list);
        if (consumer.data && *following.position != before)
            result = acknowledge(&following, *following.position);
        if (verdict < 0)
            return fail(&handle->failure, -ECANCELED, "the handler failed with %d", verdict);
        if (result || verdict > 0)
            return result;
    }
}
