#include "net/client/shards/shard_events.h"

#include "engine/values/topic.h"
#include "net/client/shards/routed_request.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"

#include <errno.h>

#define MAP_AGE_MAX_MS 1000 /* a new shard is noticed this soon */
#define RETRY_PAUSE_MS 100
#define PASSES_MAX 3 /* to learn what to wait for, to read its end, and to go on */

int shard_events_open(struct shard_events *events, struct router *router, const char *topic,
                      hotshelf_bytes consumer, bool acknowledges, int64_t after)
{
    *events = (struct shard_events){router, .acknowledges = acknowledges && consumer.data};
    events->consumer = typed_keep(&events->name, consumer);
    for (size_t i = 0; i < SHARDS_MAX; i++)
        events->shards[i].after = after;
    for (size_t i = 0; i < TOPIC_CHANGE; i++)
        if (is_word(bytes_of(topic), topic_words[i]))
            events->topic = topic_words[i];
    return events->topic ? 0
                         : handle_refuse(router->handle, HOTSHELF_INVALID,
                                         "the topics that can be followed over all shards are "
                                         "todo, coupon and board");
}

void shard_events_close(struct shard_events *events)
{
    buffer_free(&events->frame);
    buffer_free(&events->values);
}

/* Whatever events it had left have gone with it. */
static bool is_switched_off(const struct shard_events *events, size_t place)
{
    const struct slot_map *map = &events->router->map;
    return !slot_map_is_in_use(map, place) && map->shards[place].running_nodes == 0;
}

static bool has_passed(const struct shard_events *events, size_t place, int64_t id)
{
    return events->shards[place].passed >= id || is_switched_off(events, place);
}

static int send_ack(struct shard_events *events, size_t place, int64_t id)
{
    const hotshelf_value args[] = {typed_word(events->topic), hotshelf_arg(events->consumer),
                                   hotshelf_arg_integer(id)};
    return router_call(events->router, place, "EVENTS.ACK", args, COUNT_OF(args),
                       &(const hotshelf_value *){NULL});
}

static int ask_info(struct shard_events *events, size_t place, const hotshelf_value **info)
{
    hotshelf_value topic = typed_word(events->topic);
    return router_call(events->router, place, "EVENTS.INFO", &topic, 1, info);
}

static int find_consumer(struct shard_events *events, size_t place)
{
    const hotshelf_value *info;
    int result = ask_info(events, place, &info);
    events->shards[place].has_consumer = typed_has_consumer(info, events->consumer);
    return result;
}

/* The first ACK stops the shard from dropping events, so that the second names the oldest. */
static int start_at_oldest(struct shard_events *events, size_t place)
{
    const hotshelf_value *info = NULL;
    int result = send_ack(events, place, 0);
    if (result || (result = ask_info(events, place, &info)))
        return result;
    return send_ack(events, place, typed_id_before_oldest(info));
}

/*
 * A consumer that no shard knows starts at the oldest events that are kept. For any other, a shard
 * that does not know it is new, and it must get all of that shard's events or else a GAP. So only
 * a new consumer needs an answer from every shard.
 */
static int begin(struct shard_events *events)
{
    struct router *router = events->router;
    int result = router_refresh(router);
    size_t count = events->acknowledges && result == 0 ? router->map.count : 0;
    bool is_known = false;
    for (size_t i = 0; i < count; i++) {
        int own = is_switched_off(events, i) ? 0 : find_consumer(events, i);
        result = own ? own : result;
        is_known |= events->shards[i].has_consumer;
    }
    if (is_known)
        result = 0;
    for (size_t i = 0; i < count && result == 0 && !is_known; i++) {
        if (is_switched_off(events, i))
            continue;
        struct retries retries = {0};
        while (router_may_pass(result = start_at_oldest(events, i)) &&
               router_try_again(router, &retries))
            continue;
        events->shards[i].has_consumer = result == 0;
    }
    events->has_begun = result == 0;
    return result;
}

static int acknowledge_shard(struct shard_events *events, size_t place)
{
    struct shard_progress *shard = &events->shards[place];
    int result = shard->owes_ack ? send_ack(events, place, shard->after) : 0;
    if (result == 0) {
        shard->owes_ack = false;
        shard->passed = MAX(shard->passed, shard->after);
    }
    return result;
}

int shard_events_finish(struct shard_events *events)
{
    struct retries retries = {0};
    int result;
    do {
        result = 0;
        for (size_t i = 0; i < events->router->map.count; i++) {
            int own = is_switched_off(events, i) ? 0 : acknowledge_shard(events, i);
            result = own ? own : result;
        }
    } while (router_may_pass(result) && router_try_again(events->router, &retries));
    return result;
}

void shard_events_advance(struct shard_events *events, int64_t id)
{
    events->shards[events->current].after = id;
    events->shards[events->current].owes_ack = events->acknowledges;
}

/* A former leader answers reads too, but may lack the events that another shard waits for. */
static int check_leader(struct shard_events *events, size_t place)
{
    const hotshelf_value *role;
    int result = router_call(events->router, place, "ROLE", NULL, 0, &role);
    if (result || is_word(typed_text(typed_list(role).items), "master"))
        return result;
    events->router->members[place]->nodes->has_moved = true;
    return handle_refuse(events->router->handle, HOTSHELF_TRYAGAIN, "a shard has a new leader");
}

static int decode_batch(struct shard_events *events, hotshelf_items *batch)
{
    int error = events->frame.failed ? -ENOMEM
                                     : binary_decode_reply(buffer_from(&events->frame, 0),
                                                           &(uint32_t){0}, &events->values);
    if (error)
        return fail_errno(&events->router->handle->failure, error, "cannot keep the events");
    *batch = typed_list((const hotshelf_value *)events->values.data);
    return 0;
}

static int read_shard(struct shard_events *events, size_t place, int64_t count,
                      hotshelf_items *batch)
{
    int64_t after = events->shards[place].after;
    bool is_after = after != HOTSHELF_RESUME;
    const hotshelf_value args[] = {
        typed_word(events->topic), typed_word("COUNT"), hotshelf_arg_integer(count),
        typed_word(is_after ? "AFTER" : "AS"),
        is_after ? hotshelf_arg_integer(after) : hotshelf_arg(events->consumer)};
    const hotshelf_value *read;
    int result = router_call(events->router, place, "EVENTS.READ", args,
                             is_after || events->consumer.data ? 5 : 3, &read);
    if (result)
        return result;
    hotshelf_items list = typed_list(read);
    struct reply reply = {&events->frame, &binary_format};
    buffer_rewind(reply.out, 0);
    binary_begin_reply(reply.out, 0);
    reply_list(&reply, list.count);
    for (size_t i = 0; i < list.count; i++) {
        size_t pairs = list.items[i].type == HOTSHELF_MAP ? list.items[i].list.count : 0;
        reply_map(&reply, pairs + 1);
        for (size_t at = 0; at < 2 * pairs; at++)
            routed_put_value(&reply, &list.items[i].list.items[at]);
        reply_field_word(&reply, "shard", events->router->map.shards[place].name);
    }
    return decode_batch(events, batch);
}

static int64_t id_at(hotshelf_items batch, size_t index)
{
    return typed_integer(hotshelf_field(&batch.items[index], "id"));
}

/* Cuts the batch short before the first event that has to wait for another shard. */
static int hold_back(struct shard_events *events, size_t place, hotshelf_items *batch)
{
    const hotshelf_value *reply;
    const hotshelf_value args[] = {typed_word(events->topic), typed_word("AFTER"),
                                   hotshelf_arg_integer(MAX(events->shards[place].after, 0))};
    int result = router_call(events->router, place, "SHARD.ARRIVALS", args, COUNT_OF(args), &reply);
    hotshelf_items arrivals = typed_list(reply);
    for (size_t i = 0; i < arrivals.count && batch->count > 0; i++) {
        struct fields fields = {&arrivals.items[i], 0};
        int64_t after = typed_integer(FIELD("after"));
        size_t source = slot_map_find_number(&events->router->map, typed_integer(FIELD("shard")));
        int64_t through = typed_integer(FIELD("through"));
        if (id_at(*batch, batch->count - 1) <= after || source == place)
            continue;
        if (source == NO_SHARD)
            return handle_refuse(events->router->handle, HOTSHELF_TRYAGAIN,
                                 "users have come from a shard that the map does not have yet");
        if (has_passed(events, source, through))
            continue;
        events->shards[source].wanted = MAX(events->shards[source].wanted, through);
        while (batch->count > 0 && id_at(*batch, batch->count - 1) > after)
            batch->count--;
        if (batch->count == 0) {
            events->shards[place].awaited = source;
            events->shards[place].awaited_id = through;
        }
    }
    return result;
}

static bool is_held_back(const struct shard_events *events, size_t place)
{
    const struct shard_progress *shard = &events->shards[place];
    return !has_passed(events, shard->awaited, shard->awaited_id);
}

static int take_turn(struct shard_events *events, size_t place, int64_t count,
                     hotshelf_items *batch)
{
    struct shard_progress *shard = &events->shards[place];
    int result = events->acknowledges && !shard->has_consumer ? send_ack(events, place, 0) : 0;
    if (result || (result = acknowledge_shard(events, place)))
        return result;
    shard->has_consumer = true;
    if (is_held_back(events, place))
        return 0;
    if (shard->wanted > shard->passed && (result = check_leader(events, place)))
        return result;
    if ((result = read_shard(events, place, count, batch)))
        return result;
    shard->passed = MAX(shard->passed, batch->count > 0 ? id_at(*batch, 0) - 1 : shard->wanted);
    return batch->count > 0 ? hold_back(events, place, batch) : 0;
}

/* A shard that fails slowly, as a frozen one does, must leave the others most of the time. */
static int take_turn_if_due(struct shard_events *events, size_t place, int64_t count,
                            hotshelf_items *batch)
{
    struct shard_progress *shard = &events->shards[place];
    int64_t start_ms = time_steady_ms();
    if (shard->error && start_ms < shard->retry_ms)
        return shard->error;
    int result = take_turn(events, place, count, batch);
    shard->error = router_may_pass(result) ? result : 0;
    if (result) {
        *batch = (hotshelf_items){0};
        events->failure = events->router->handle->failure;
        int64_t now_ms = time_steady_ms();
        shard->retry_ms = now_ms + MIN(RETRY_PAUSE_MS + 2 * (now_ms - start_ms), 5 * SECOND_MS);
    }
    return result;
}

/* Gives each shard a turn, until one has events. `*is_waiting` if any has some that must wait. */
static int take_turns(struct shard_events *events, int64_t count, hotshelf_items *batch,
                      bool *is_waiting)
{
    size_t shards = events->router->map.count;
    int error = 0;
    *is_waiting = false;
    for (size_t turn = 0; turn < shards; turn++) {
        events->current = (events->current + 1) % shards;
        if (is_switched_off(events, events->current))
            continue;
        int result = take_turn_if_due(events, events->current, count, batch);
        if (batch->count > 0 || (result && !router_may_pass(result)))
            return result;
        error = result ? result : error;
        *is_waiting |= is_held_back(events, events->current);
    }
    if (error)
        events->router->handle->failure = events->failure;
    return error;
}

int shard_events_read(struct shard_events *events, int64_t count, hotshelf_items *batch)
{
    struct router *router = events->router;
    *batch = (hotshelf_items){0};
    int result = events->has_begun ? 0 : begin(events);
    if (result)
        return result;
    /* If this fails, that shard's turn tries again. */
    if (!events->shards[events->current].error)
        acknowledge_shard(events, events->current);
    if (time_steady_ms() - router->refreshed_ms >= MAP_AGE_MAX_MS)
        router_refresh(router); /* if no node gives a map, the reads fail too */
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        bool is_waiting;
        result = take_turns(events, count, batch, &is_waiting);
        if (result || batch->count > 0 || !is_waiting)
            return result;
    }
    return handle_refuse(router->handle, HOTSHELF_TRYAGAIN,
                         "events are waiting for earlier ones of another shard");
}
