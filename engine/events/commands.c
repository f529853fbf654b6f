#include "engine/events/commands.h"

#include "engine/events/topics.h"
#include "engine/writer.h"

#include <inttypes.h>

enum { TOPIC }; /* the first parameter of each */

#define TOPIC_PARAM [TOPIC] = {.name = "topic", .type = PARAM_CHOICE, .choices = topic_words}

static const struct topics *fetch_topics(struct call *call, struct topics *copy)
{
    return view_fetch(call->view, call->root->topics, sizeof *copy, copy);
}

enum { READ_AFTER = 1, READ_AS, READ_COUNT, READ_BLOCK };

static const struct param read_params[] = {
    TOPIC_PARAM,
    [READ_AFTER] = {"AFTER", "id", PARAM_INTEGER, .max = INT64_MAX},
    [READ_AS] = {"AS", "consumer", PARAM_NAME},
    [READ_COUNT] = {"COUNT", "n", PARAM_INTEGER, .fallback = 100, .min = 1, .max = INT64_MAX},
    [READ_BLOCK] = {"BLOCK", "duration", PARAM_DURATION},
};

int64_t events_block_ms(const struct request *request)
{
    return request->args[READ_BLOCK].number;
}

/* The number on the tape of the event after which a read starts. */
static uint64_t find_start(struct call *call, const struct topics *topics)
{
    const union arg *args = call->request->args;
    const struct id_skips *skips = &topics->skips[args[TOPIC].number];
    if (request_has(call->request, READ_AFTER))
        return ids_to_number(call->view, skips, (uint64_t)args[READ_AFTER].number);
    if (request_has(call->request, READ_AS)) {
        struct shelf_cursor cursor;
        topics_open_consumers(&cursor, call->view, topics, args[TOPIC].number);
        const struct consumer *consumer = topics_find_consumer(&cursor, args[READ_AS].text);
        if (consumer)
            return ids_to_number(call->view, skips, (uint64_t)consumer->acknowledged);
    }
    return topics->tapes[args[TOPIC].number].dropped;
}

static bool has_news(const struct wait *wait, struct view *view)
{
    const struct root *root = view_peek(view, view->header->root);
    const struct topics *topics = view_peek(view, root->topics);
    return topics->tapes[wait->subject].newest > wait->seen;
}

static hotshelf_status read_events(struct call *call)
{
    const struct request *request = call->request;
    if (request_has(request, READ_AFTER) && request_has(request, READ_AS))
        return REFUSE(call, HOTSHELF_INVALID, "give AFTER or AS, not both");
    int64_t topic = request->args[TOPIC].number;
    struct topics copy;
    const struct topics *topics = fetch_topics(call, &copy);
    const struct tape *tape = &topics->tapes[topic];
    const struct id_skips *skips = &topics->skips[topic];
    uint64_t after = find_start(call, topics);
    if (after < tape->dropped)
        return REFUSE(call, HOTSHELF_GAP, "event %" PRIu64 " is gone; the oldest kept is %" PRIu64,
                      ids_of_number(call->view, skips, after + 1),
                      ids_of_number(call->view, skips, tape->dropped + 1));

    uint64_t count = after < tape->newest ? tape->newest - after : 0;
    if (count == 0 && events_block_ms(request) > 0 && request->wait) {
        request->wait->most_ms = events_block_ms(request);
        request->wait->is_over = has_news;
        request->wait->subject = (uint64_t)topic;
        request->wait->seen = after;
        return command_wait(call);
    }
    count = MIN(count, (uint64_t)request->args[READ_COUNT].number);
    reply_list(call->reply, count);
    struct tape_cursor cursor;
    tape_open(&cursor, call->view, tape, after);
    for (struct bytes event;
         count-- > 0 && !call->reply->out->failed && (event = tape_next(&cursor)).data;)
        topics_reply_event(call->reply, ids_of_number(call->view, skips, cursor.number), event);
    return HOTSHELF_OK;
}

const struct command events_read = {
    "EVENTS.READ",
    0x0601,
    COMMAND_READ | COMMAND_TOPIC,
    PARAMS(read_params),
    read_events,
    .help = "Replies a topic's events in order, and with BLOCK waits for the first."};

enum { ACK_CONSUMER = 1, ACK_ID };

static const struct param ack_params[] = {
    TOPIC_PARAM,
    [ACK_CONSUMER] = {.name = "consumer", .type = PARAM_NAME},
    [ACK_ID] = {.name = "id", .type = PARAM_INTEGER, .max = INT64_MAX},
};

static hotshelf_status acknowledge(struct call *call)
{
    const union arg *args = call->request->args;
    struct consumer_moved fact = {args[ACK_CONSUMER].text, args[TOPIC].number, args[ACK_ID].number};
    const struct topics *topics = view_peek(call->view, call->root->topics);
    if ((uint64_t)fact.acknowledged > topics_last_id(topics, fact.topic))
        return REFUSE(call, HOTSHELF_INVALID, "id %" PRId64 " is after the newest event, %" PRIu64,
                      fact.acknowledged, topics_newest_id(call->view, topics, fact.topic));
    struct shelf_cursor cursor;
    topics_open_consumers(&cursor, call->view, topics, fact.topic);
    const struct consumer *consumer = topics_find_consumer(&cursor, fact.consumer);
    if (consumer && fact.acknowledged <= consumer->acknowledged)
        return reply_ok(call->reply);
    if (!consumer && cursor.entries >= CONSUMERS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the topic has %d consumers, which is the limit; see EVENTS.FORGET",
                      CONSUMERS_MAX);
    hotshelf_status status = writer_emit(call, HEAP_UPKEEP, &consumer_moved, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command events_ack = {
    "EVENTS.ACK",
    0x0602,
    COMMAND_WRITE | COMMAND_TOPIC,
    PARAMS(ack_params),
    acknowledge,
    .help = "Stores that a consumer has handled a topic's events up to an id."};

static const struct param forget_params[] = {
    TOPIC_PARAM,
    [ACK_CONSUMER] = {.name = "consumer", .type = PARAM_NAME},
};

static hotshelf_status forget(struct call *call)
{
    const union arg *args = call->request->args;
    struct consumer_moved fact = {args[ACK_CONSUMER].text, args[TOPIC].number, UNSET};
    struct shelf_cursor cursor;
    topics_open_consumers(&cursor, call->view, view_peek(call->view, call->root->topics),
                          fact.topic);
    bool known = topics_find_consumer(&cursor, fact.consumer) != NULL;
    reply_integer(call->reply, known);
    return known ? writer_emit(call, HEAP_DELETE, &consumer_moved, &fact) : HOTSHELF_OK;
}

static const struct param info_params[] = {TOPIC_PARAM};

static hotshelf_status info(struct call *call)
{
    int64_t topic = call->request->args[TOPIC].number;
    struct topics copy;
    const struct topics *topics = fetch_topics(call, &copy);
    const struct tape *tape = &topics->tapes[topic];
    struct reply *reply = call->reply;
    const struct id_skips *skips = &topics->skips[topic];
    reply_map(reply, 6);
    reply_field_integer(reply, "oldest",
                        tape->newest ? (int64_t)ids_of_number(call->view, skips, tape->dropped + 1)
                                     : UNSET);
    reply_field_integer(reply, "newest", (int64_t)topics_newest_id(call->view, topics, topic));
    struct shelf_cursor cursor;
    topics_open_consumers(&cursor, call->view, topics, topic);
    reply_word(reply, "consumers");
    reply_map(reply, cursor.entries);
    for (const struct consumer *consumer; (consumer = shelf_next(&cursor));) {
        reply_text(reply, text_at(consumer, sizeof *consumer));
        reply_integer(reply, consumer->acknowledged);
    }
    reply_field_integer(reply, "total", (int64_t)tape->newest);
    reply_field_integer(reply, "kept", (int64_t)(tape->newest - tape->dropped));
    topics_open_consumers(&cursor, call->view, topics, topic);
    reply_word(reply, "lag");
    reply_map(reply, cursor.entries);
    for (const struct consumer *consumer; (consumer = shelf_next(&cursor));) {
        uint64_t handled = ids_to_number(call->view, skips, (uint64_t)consumer->acknowledged);
        reply_text(reply, text_at(consumer, sizeof *consumer));
        reply_integer(reply, (int64_t)(tape->newest - handled));
    }
    return HOTSHELF_OK;
}

static const struct command *const commands[] = {
    &events_read,
    &events_ack,
    &(const struct command){"EVENTS.INFO", 0x0603, COMMAND_READ | COMMAND_TOPIC,
                            PARAMS(info_params), info,
                            .help = "Replies a topic's oldest and newest ids, and its consumers."},
    &(const struct command){"EVENTS.FORGET", 0x0604, COMMAND_WRITE | COMMAND_TOPIC,
                            PARAMS(forget_params), forget,
                            .help = "Forgets a consumer's position. Replies 1 if it had one."},
};

static const struct fact_type *const facts[] = {&consumer_moved, &events_dropped};

const struct domain events_domain = {COMMANDS("events", commands), FACTS(facts), topics_init,
                                     topics_check, .saved = &events_saved_form};
