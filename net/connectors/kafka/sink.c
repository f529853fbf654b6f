#include "net/connectors/kafka/sink.h"

#include "engine/domains/source/commands/source_commands.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#include <inttypes.h>

#define REQUEST_BYTES_USUAL (256 * KIB)
#define HEAD_VALUES 7
#define RETRY_MS 200

struct sink_request {
    struct backlog *backlog;
    struct lane *lane;
    int64_t to;
    uint32_t messages;            /* that are counted with it */
    const struct pending *letter; /* if it is a SOURCE.REJECT */
};

void sink_open(struct sink *sink, struct connector *connector)
{
    *sink = (struct sink){connector, g_ptr_array_new_with_free_func((GDestroyNotify)backlog_free),
                          .values = g_new(hotshelf_value, HEAD_VALUES + SOURCE_WORDS_MAX),
                          .scratch = g_array_new(false, false, sizeof(hotshelf_value))};
}

void sink_close(struct sink *sink)
{
    g_ptr_array_unref(sink->backlogs);
    g_free(sink->values);
    g_array_unref(sink->scratch);
}

static bool is_resting(const struct lane *lane)
{
    return lane->retry_ms && time_steady_ms() < lane->retry_ms;
}

/*
 * Whether it is to be a whole dead letter, which the catalog's lane has yet to store. No other lane
 * may pass it until then: under a corrected map, it would get commands that those lanes never take.
 */
static bool is_barrier(const struct backlog *backlog, const struct lane *lane,
                       const struct pending *pending)
{
    return pending->reason && lane->slots.last != CATALOG_SLOT &&
           pending->offset >= backlog_catalog_lane(backlog)->stored;
}

/* Whether the lane has anything to send from that offset now. */
static bool can_go_on(const struct backlog *backlog, const struct lane *lane, int64_t offset)
{
    if (offset >= backlog->fetched || is_resting(lane))
        return false;
    guint place = backlog_find(backlog, offset);
    const struct pending *next =
        place < backlog->pendings->len ? backlog->pendings->pdata[place] : NULL;
    return !(next && next->offset == offset && is_barrier(backlog, lane, next));
}

bool sink_has_work(const struct sink *sink)
{
    for (guint i = 0; i < sink->backlogs->len; i++) {
        const struct backlog *backlog = sink->backlogs->pdata[i];
        for (guint j = 0; j < backlog->lanes->len; j++)
            if (can_go_on(backlog, backlog_lane(backlog, j), backlog_lane(backlog, j)->stored))
                return true;
    }
    return false;
}

/* The first from `*place` on that the lane takes or stops at, or null. It leaves `*place` there. */
static const struct pending *next_in_lane(const struct backlog *backlog, const struct lane *lane,
                                          guint *place)
{
    for (; *place < backlog->pendings->len; ++*place) {
        const struct pending *pending = backlog->pendings->pdata[*place];
        bool is_passed_over = pending->offset < lane->refused_offset + (lane->reason == NULL);
        if (!is_passed_over &&
            (pending_is_in(pending, lane->slots) || is_barrier(backlog, lane, pending)))
            return pending;
    }
    return NULL;
}

/* Null unless it is to be a dead letter. */
static const char *reason_of(const struct lane *lane, const struct pending *pending)
{
    return pending->offset == lane->refused_offset ? lane->reason : pending->reason;
}

/* Sending. These fill in what follows `from`, and return the end of that. */

static hotshelf_value *put_range(hotshelf_value *end, const char *keyword, struct slot_range slots)
{
    *end++ = typed_word(keyword);
    *end++ = hotshelf_arg_integer(slots.first);
    *end++ = hotshelf_arg_integer(slots.last);
    return end;
}

static hotshelf_value *put_slots(const struct sink *sink, const struct lane *lane,
                                 hotshelf_value *end)
{
    return sink->connector->servers.router ? put_range(end, "SLOTS", lane->slots) : end;
}

static hotshelf_value *put_messages(const struct sink *sink, struct sink_request *request,
                                    guint place, hotshelf_value *to)
{
    const struct lane *lane = request->lane;
    hotshelf_value *end = put_slots(sink, lane, to + 1);
    size_t bytes = 0;
    const struct pending *next;
    for (uint32_t count = 0;
         (next = next_in_lane(request->backlog, lane, &place)) && !reason_of(lane, next);
         count++, place++) {
        bytes += next->size;
        if (count == lane->request_messages || (count > 0 && bytes > REQUEST_BYTES_USUAL))
            break;
        end = pending_put(next, lane->slots, end);
        request->messages += pending_begins_in(next, lane->slots);
    }
    request->to = next ? next->offset : request->backlog->fetched;
    *to = hotshelf_arg_integer(request->to);
    return end;
}

static hotshelf_value *put_origin(const struct sink_request *request, hotshelf_value *end)
{
    const struct pending *letter = request->letter;
    struct slot_range part = pending_part(letter, request->lane->slots);
    uint32_t mark = pending_mark_others(letter, part);
    if (mark) {
        end = put_range(end, "PART", part);
        *end++ = typed_word("MARK");
        *end++ = hotshelf_arg_integer(mark);
    }
    if (request->backlog->origin) {
        *end++ = typed_word("ORIGIN");
        *end++ = typed_word(request->backlog->origin);
        *end++ = hotshelf_arg_integer(letter->message.offset);
    }
    return end;
}

static hotshelf_value *put_letter(const struct sink *sink, struct sink_request *request,
                                  hotshelf_value *end, struct failure *reason)
{
    const struct pending *letter = request->letter;
    struct message message = letter->message;
    request->to = letter->offset + 1;
    request->messages = 1;
    bool fits = message.key.size <= LETTER_KEY_MAX && message.value.size <= LETTER_VALUE_MAX;
    fail(reason, 0, "%s%s", fits ? "" : "(too large to keep, so read it from Kafka) ",
         reason_of(request->lane, letter));
    *end++ = hotshelf_arg_integer(letter->offset);
    *end++ = typed_word(reason->text);
    if (message.key.data && fits) {
        *end++ = typed_word("KEY");
        *end++ = words_arg(message.key);
    }
    if (message.value.data || !fits) {
        *end++ = typed_word("VALUE");
        *end++ = words_arg(fits ? message.value : BYTES(""));
    }
    if (message.time_ms != UNSET) {
        *end++ = typed_word("TIME");
        *end++ = hotshelf_arg_integer(message.time_ms);
    }
    return put_origin(request, put_slots(sink, request->lane, end));
}

_Static_assert(sizeof(struct failure) <= LETTER_REASON_MAX, "any reason fits");
_Static_assert(REQUEST_BYTES_USUAL / 2 <= SOURCE_WORDS_MAX, "so do a request's values");

static void note_failure(struct sink *sink, struct lane *lane)
{
    lane->has_failed = true;
    if (!sink->is_in_doubt)
        connector_note_trouble(sink->connector, connector_message(sink->connector));
    sink->is_in_doubt = true;
}

static void send_request(struct sink *sink, struct backlog *backlog, struct lane *lane)
{
    guint place = backlog_find(backlog, lane->sent);
    const struct pending *first = next_in_lane(backlog, lane, &place);
    bool is_letter = first && reason_of(lane, first) && !is_barrier(backlog, lane, first);
    struct sink_request request = {backlog, lane, .letter = is_letter ? first : NULL};
    hotshelf_value *values = sink->values;
    values[0] = typed_word(sink->connector->name);
    values[1] = typed_word(backlog->name);
    values[2] = hotshelf_arg_integer(lane->sent);
    struct failure reason;
    hotshelf_value *end = request.letter ? put_letter(sink, &request, values + 3, &reason)
                                         : put_messages(sink, &request, place, values + 3);
    lane->sent = request.to;
    if (servers_send(&sink->connector->servers, lane->server,
                     request.letter ? "SOURCE.REJECT" : "SOURCE.APPLY", values,
                     (size_t)(end - values))) {
        note_failure(sink, lane);
        return;
    }
    lane->requests++;
    g_queue_push_tail(&sink->requests, g_memdup2(&request, sizeof request));
}

/* After a refusal, requests go one at a time: any behind a refused one would be sent in vain. */
static bool may_send(const struct backlog *backlog, const struct lane *lane)
{
    return can_go_on(backlog, lane, lane->sent) &&
           (lane->requests == 0 || lane->request_messages == LANE_REQUEST_MESSAGES);
}

size_t sink_send(struct sink *sink)
{
    size_t before = sink->requests.length;
    for (guint i = 0; i < sink->backlogs->len; i++) {
        struct backlog *backlog = sink->backlogs->pdata[i];
        for (guint j = 0; j < backlog->lanes->len; j++)
            while (!sink->is_in_doubt && may_send(backlog, backlog_lane(backlog, j)))
                send_request(sink, backlog, backlog_lane(backlog, j));
    }
    servers_flush(&sink->connector->servers);
    return sink->requests.length - before;
}

/* Receiving */

/* The offset of the message that a refusal is due to, or -1. `*cause` is what follows that. */
static int64_t blamed_offset(const char *refusal, const char **cause)
{
    const char *after_word = refusal + strcspn(refusal, " ");
    if (!g_str_has_prefix(after_word, " " SOURCE_BLAME))
        return -1;
    char *colon;
    int64_t offset = g_ascii_strtoll(after_word + strlen(" " SOURCE_BLAME), &colon, 10);
    *cause = colon + (*colon == ':');
    return offset;
}

static void wait_at_first(struct connector *connector, const struct sink_request *request)
{
    struct lane *lane = request->lane;
    connector_count(&connector->metrics, COUNT_SERVER_ERRORS, 1);
    lane->retry_ms = time_steady_ms() + RETRY_MS;
    if (lane->waiting_since_ms)
        return;
    lane->waiting_since_ms = time_steady_ms();
    cli_error(CLI_OK, "%s waits: %s; trying again", request->backlog->name,
              connector_message(connector));
}

/*
 * A message is given up on only if it is refused as the first of a request. Those before it are
 * then stored, and it has had all the room that a request has.
 */
static void take_refusal(struct sink *sink, const struct sink_request *request, int status)
{
    struct connector *connector = sink->connector;
    struct lane *lane = request->lane;
    const char *cause = "";
    int64_t offset = status > 0 ? blamed_offset(connector_message(connector), &cause) : -1;
    guint place = backlog_find(request->backlog, lane->stored);
    const struct pending *first = next_in_lane(request->backlog, lane, &place);
    uint32_t earlier = 0;
    for (const struct pending *each = first; each && each->offset < offset; earlier++) {
        place++;
        each = next_in_lane(request->backlog, lane, &place);
    }
    lane->request_messages = CLAMP(earlier, 1, LANE_REQUEST_MESSAGES - 1);
    lane->has_failed = true;
    if (earlier > 0)
        return;
    bool is_blamed = first && first->offset == offset;
    /* Without blame, these two are a right that is lacking, and no room for a dead letter. */
    bool is_its_own = status == HOTSHELF_NOPERM || status == HOTSHELF_TOO_LARGE;
    if (is_blamed ? connector->retried >> status & 1 : first && is_its_own) {
        wait_at_first(connector, request);
    } else if (!is_blamed) {
        note_failure(sink, lane);
    } else {
        bool is_ignored = connector->ignored >> status & 1;
        connector_count(&connector->metrics, COUNT_IGNORED, is_ignored);
        g_free(lane->reason);
        lane->reason = is_ignored ? NULL : g_strconcat(hotshelf_status_word(status), cause, NULL);
        lane->refused_offset = offset;
        lane->waiting_since_ms = lane->retry_ms = 0;
    }
}

static void tell_of_letter(const struct connector *connector, const struct sink_request *request,
                           int64_t id)
{
    const struct backlog *backlog = request->backlog;
    const char *shard = servers_name(&connector->servers, request->lane->server);
    cli_error(CLI_OK, "offset %" PRId64 " of %s is dead letter %" PRId64 "%s%s",
              request->letter->message.offset, backlog->origin ? backlog->origin : backlog->name,
              id, shard ? " of shard " : "", shard ? shard : "");
}

static void take_success(struct sink *sink, const struct sink_request *request,
                         const hotshelf_value *reply)
{
    struct connector *connector = sink->connector;
    struct lane *lane = request->lane;
    if (request->letter)
        tell_of_letter(connector, request, typed_integer(reply));
    connector_count(&connector->metrics, request->letter ? COUNT_DEAD : COUNT_APPLIED,
                    request->messages);
    connector_metrics_note_work(&connector->metrics, true, true);
    if (!sink->is_in_doubt)
        trouble_end(&connector->trouble);
    if (lane->waiting_since_ms)
        cli_error(CLI_OK, "%s goes on", request->backlog->name);
    backlog_confirm(request->backlog, lane, request->to);
    lane->request_messages = MIN(2 * lane->request_messages, LANE_REQUEST_MESSAGES);
}

void sink_receive(struct sink *sink, size_t in_flight)
{
    bool has_failed = sink->is_in_doubt;
    while (sink->requests.length > (has_failed ? 0 : in_flight)) {
        g_autofree struct sink_request *request = g_queue_pop_head(&sink->requests);
        request->lane->requests--;
        const hotshelf_value *reply;
        int status = servers_receive(&sink->connector->servers, request->lane->server, &reply);
        if (status == HOTSHELF_OK)
            take_success(sink, request, reply);
        else if (!request->lane->has_failed)
            take_refusal(sink, request, status);
        has_failed |= status != HOTSHELF_OK;
    }
    for (guint i = 0; has_failed && i < sink->backlogs->len; i++)
        backlog_rewind(sink->backlogs->pdata[i]);
}
