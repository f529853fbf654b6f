#include "net/client/shards/follow_shards.h"

#include "net/client/calls.h"
#include "net/io/time.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define BATCH 1000
#define POLL_MAX_MS 25
#define FIRST_MARK (INT64_C(1) << 62) /* above any event's id */

/* Returns what the handler last returned. */
static int hand_over(const struct event_following *following, struct shard_events *events,
                     hotshelf_items batch, int64_t *mark)
{
    int verdict = 0;
    for (size_t i = 0; i < batch.count && verdict == 0; i++) {
        hotshelf_event event = typed_event(&batch.items[i]);
        event.shard = typed_bytes(hotshelf_field(event.whole, "shard"));
        verdict = following->handler(following->context, &event);
        if (verdict < 0)
            break;
        shard_events_advance(events, event.id);
        ++*mark;
        if (following->position)
            *following->position = *mark;
    }
    return verdict;
}

static int finish(struct shard_events *events, int verdict)
{
    int result = shard_events_finish(events);
    if (verdict >= 0)
        return result;
    return fail(&events->router->handle->failure, -ECANCELED, "the handler failed with %d",
                verdict);
}

static int check_idle(hotshelf *handle)
{
    if (!call_owes_replies(handle) && !handle->in_transaction)
        return 0;
    return fail(&handle->failure, -EBUSY, "a pipeline or a transaction is open");
}

/* No request can wait for several shards, so it polls, and less often the longer nothing comes. */
static int follow(const struct event_following *following, struct shard_events *events,
                  int64_t *mark)
{
    struct retries retries = {0};
    for (int64_t idle_since_ms = time_steady_ms();;) {
        hotshelf_items batch;
        int result = shard_events_read(events, BATCH, &batch);
        if (result && router_may_pass(result) && router_try_again(events->router, &retries))
            continue;
        if (result)
            return result;
        retries = (struct retries){0};
        int verdict = hand_over(following, events, batch, mark);
        if ((result = check_idle(following->handle)))
            return result;
        if (verdict)
            return finish(events, verdict);
        if (batch.count > 0) {
            idle_since_ms = time_steady_ms();
            continue;
        }
        int64_t idle_ms = time_steady_ms() - idle_since_ms;
        if (following->idle_ms != HOTSHELF_FOREVER && idle_ms >= following->idle_ms)
            return 0;
        poll(NULL, 0, (int)MIN(idle_ms + 1, POLL_MAX_MS));
    }
}

static void free_events(struct shard_events *events)
{
    if (events)
        shard_events_close(events);
    free(events);
}

static size_t topic_of(const char *name)
{
    size_t topic = 0;
    while (topic < TOPIC_CHANGE && !is_word(bytes_of(name), topic_words[topic]))
        topic++;
    return topic;
}

static bool has_consumer(const struct shard_events *events, hotshelf_bytes consumer)
{
    return bytes_equal((struct bytes){events->consumer.data, events->consumer.size},
                       (struct bytes){consumer.data, consumer.size});
}

int follow_shards(struct followed_topics *topics, struct router *router,
                  const struct event_following *following)
{
    int result = check_idle(router->handle);
    if (result)
        return result;
    int64_t start = following->position ? *following->position : HOTSHELF_RESUME;
    size_t topic = topic_of(following->topic);
    struct shard_events *events = NULL;
    int64_t mark = start;
    if (start == HOTSHELF_RESUME || start == 0) {
        if (!(events = malloc(sizeof *events)))
            return fail_errno(&router->handle->failure, -ENOMEM, "cannot follow the events");
        mark = FIRST_MARK + time_steady_ns();
        result =
            shard_events_open(events, router, following->topic, following->consumer, true, start);
    } else if (topic < TOPIC_CHANGE && topics->events[topic] && topics->marks[topic] == start &&
               has_consumer(topics->events[topic], following->consumer)) {
        events = topics->events[topic];
        topics->events[topic] = NULL; /* the handler may follow events too */
    } else {
        return handle_refuse(router->handle, HOTSHELF_INVALID,
                             "each shard has its own ids, so a position must be HOTSHELF_RESUME, "
                             "0, or the last that this handle gave for this topic and consumer");
    }
    if (result == 0)
        result = follow(following, events, &mark);
    if (events->topic && following->position && *following->position == mark) {
        free_events(topics->events[topic]);
        topics->events[topic] = events;
        topics->marks[topic] = mark;
    } else {
        free_events(events);
    }
    return result;
}

void follow_shards_free(struct followed_topics *topics)
{
    for (size_t i = 0; i < TOPIC_CHANGE; i++)
        free_events(topics->events[i]);
}
