#include "net/connectors/kafka/sink.h"

#include "engine/domains/source/commands/source_commands.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#include <inttypes.h>

#define REQUEST_BYTES_USUAL (256 * KIB)
#define HEAD_VALUES 4
#define RETRY_MS 200
#define READ_PAST_MAX 100000 /* messages that another process has applied */

struct sink_request {
    struct backlog *backlog;
    int64_t to;
    uint32_t messages;
    bool is_letter;
};

void sink_open(struct sink *sink, struct connector *connector)
{
    *sink = (struct sink){connector, g_ptr_array_new_with_free_func((GDestroyNotify)backlog_free),
                          .values = g_new(hotshelf_value, HEAD_VALUES + SOURCE_WORDS_MAX)};
}

void sink_close(struct sink *sink)
{
    g_ptr_array_unref(sink->backlogs);
    g_free(sink->values);
}

static bool is_resting(const struct backlog *backlog)
{
    return backlog->retry_ms && time_steady_ms() < backlog->retry_ms;
}

bool sink_has_work(const struct sink *sink)
{
    for (guint i = 0; i < sink->backlogs->len; i++) {
        const struct backlog *backlog = sink->backlogs->pdata[i];
        if (backlog->stored < backlog->fetched && !is_resting(backlog))
            return true;
    }
    return false;
}

/* Sending. These two fill in what follows `from`, and return the end of that. */

static hotshelf_value *put_messages(struct sink_request *request, hotshelf_value *to)
{
    struct backlog *backlog = request->backlog;
    hotshelf_value *end = to + 1;
    size_t bytes = 0;
    for (struct pending *next; (next = backlog->unsent) && !next->reason;
         backlog->unsent = next->next) {
        bytes += next->size;
        if (request->messages == backlog->request_messages ||
            (request->messages > 0 && bytes > REQUEST_BYTES_USUAL))
            break;
        end = commands_to_values((struct bytes){next->commands, next->size}, next->message->offset,
                                 end);
        request->messages++;
    }
    request->to = backlog->unsent ? backlog->unsent->message->offset : backlog->fetched;
    *to = hotshelf_arg_integer(request->to);
    return end;
}

static hotshelf_value *put_letter(struct sink_request *request, hotshelf_value *end,
                                  struct failure *reason)
{
    struct backlog *backlog = request->backlog;
    const struct pending *pending = backlog->unsent;
    backlog->unsent = pending->next;
    struct message message = backlog_message(backlog, pending->message);
    request->to = message.offset + 1;
    request->messages = 1;
    bool fits = message.key.size <= LETTER_KEY_MAX && message.value.size <= LETTER_VALUE_MAX;
    fail(reason, 0, "%s%s", fits ? "" : "(too large to keep, so read it from Kafka) ",
         pending->reason);
    *end++ = hotshelf_arg_integer(message.offset);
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
    return end;
}

_Static_assert(sizeof(struct failure) <= LETTER_REASON_MAX, "any reason fits");
_Static_assert(REQUEST_BYTES_USUAL / 2 <= SOURCE_WORDS_MAX, "so do a request's values");

static void note_failure(struct sink *sink, struct backlog *backlog)
{
    backlog->has_failed = true;
    if (!sink->is_in_doubt)
        connector_note_trouble(sink->connector, hotshelf_message(sink->connector->handle));
    sink->is_in_doubt = true;
}

static void send_request(struct sink *sink, struct backlog *backlog)
{
    struct sink_request request = {backlog,
                                   .is_letter = backlog->unsent && backlog->unsent->reason};
    hotshelf_value *values = sink->values;
    values[0] = typed_word(sink->connector->name);
    values[1] = typed_word(backlog->name);
    values[2] = hotshelf_arg_integer(backlog->sent);
    struct failure reason;
    hotshelf_value *end = request.is_letter ? put_letter(&request, values + 3, &reason)
                                            : put_messages(&request, values + 3);
    backlog->sent = request.to;
    if (hotshelf_send(sink->connector->handle, request.is_letter ? "SOURCE.REJECT" : "SOURCE.APPLY",
                      values, (size_t)(end - values))) {
        note_failure(sink, backlog);
        return;
    }
    backlog->requests++;
    g_queue_push_tail(&sink->requests, g_memdup2(&request, sizeof request));
}

/* After a refusal, requests go one at a time: any behind a refused one would be sent in vain. */
static bool may_send(const struct backlog *backlog)
{
    return backlog->sent < backlog->fetched && !is_resting(backlog) &&
           (backlog->requests == 0 || backlog->request_messages == BACKLOG_REQUEST_MESSAGES);
}

size_t sink_send(struct sink *sink)
{
    size_t before = sink->requests.length;
    for (guint i = 0; i < sink->backlogs->len; i++)
        while (!sink->is_in_doubt && may_send(sink->backlogs->pdata[i]))
            send_request(sink, sink->backlogs->pdata[i]);
    hotshelf_flush(sink->connector->handle); /* a failure shows in the replies */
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

static void wait_at_first(struct connector *connector, struct backlog *backlog)
{
    connector_count(&connector->metrics, COUNT_SERVER_ERRORS, 1);
    backlog->retry_ms = time_steady_ms() + RETRY_MS;
    if (backlog->waiting_since_ms)
        return;
    backlog->waiting_since_ms = time_steady_ms();
    cli_error(CLI_OK, "%s waits: %s; trying again", backlog->name,
              hotshelf_message(connector->handle));
}

/*
 * A message is given up on only if it is refused as the first of a request. Those before it are
 * then stored, and it has had all the room that a request has.
 */
static void take_refusal(struct sink *sink, struct backlog *backlog, int status)
{
    struct connector *connector = sink->connector;
    const char *cause = "";
    int64_t offset = status > 0 ? blamed_offset(hotshelf_message(connector->handle), &cause) : -1;
    uint32_t earlier = 0;
    for (const struct pending *each = backlog->first; each && each->message->offset < offset;
         each = each->next)
        earlier++;
    backlog->request_messages = CLAMP(earlier, 1, BACKLOG_REQUEST_MESSAGES - 1);
    backlog->has_failed = true;
    if (earlier > 0)
        return;
    bool is_blamed = backlog->first && backlog->first->message->offset == offset;
    /* Without blame, these two are a right that is lacking, and no room for a dead letter. */
    bool is_its_own = status == HOTSHELF_NOPERM || status == HOTSHELF_TOO_LARGE;
    if (is_blamed ? connector->retried >> status & 1 : backlog->first && is_its_own) {
        wait_at_first(connector, backlog);
    } else if (!is_blamed) {
        note_failure(sink, backlog);
    } else if (connector->ignored >> status & 1) {
        connector_count(&connector->metrics, COUNT_IGNORED, 1);
        backlog_drop_first(backlog);
    } else {
        backlog->first->reason = g_strconcat(hotshelf_status_word(status), cause, NULL);
    }
}

static void take_success(struct sink *sink, const struct sink_request *request,
                         const hotshelf_value *reply)
{
    struct connector *connector = sink->connector;
    struct backlog *backlog = request->backlog;
    if (request->is_letter)
        cli_error(CLI_OK, "offset %" PRId64 " of %s is dead letter %" PRId64, request->to - 1,
                  backlog->name, typed_integer(reply));
    connector_count(&connector->metrics, request->is_letter ? COUNT_DEAD : COUNT_APPLIED,
                    request->messages);
    connector_metrics_note_work(&connector->metrics, true, true);
    if (!sink->is_in_doubt)
        trouble_end(&connector->trouble);
    if (backlog->waiting_since_ms)
        cli_error(CLI_OK, "%s goes on", backlog->name);
    backlog_confirm(backlog, request->to);
    backlog->request_messages = MIN(2 * backlog->request_messages, BACKLOG_REQUEST_MESSAGES);
}

void sink_receive(struct sink *sink, size_t in_flight)
{
    bool has_failed = sink->is_in_doubt;
    while (sink->requests.length > (has_failed ? 0 : in_flight)) {
        g_autofree struct sink_request *request = g_queue_pop_head(&sink->requests);
        struct backlog *backlog = request->backlog;
        backlog->requests--;
        const hotshelf_value *reply;
        int status = hotshelf_receive(sink->connector->handle, &reply);
        if (status == HOTSHELF_OK)
            take_success(sink, request, reply);
        else if (!backlog->has_failed)
            take_refusal(sink, backlog, status);
        has_failed |= status != HOTSHELF_OK;
    }
    for (guint i = 0; has_failed && i < sink->backlogs->len; i++)
        backlog_rewind(sink->backlogs->pdata[i]);
}

enum sink_offsets sink_read_offsets(struct sink *sink)
{
    struct connector *connector = sink->connector;
    const hotshelf_value *info;
    int status = words_call(connector->handle, WORDS_OF("SOURCE.INFO", connector->name), &info);
    if (status && status != HOTSHELF_NOT_FOUND) {
        connector_note_trouble(connector, hotshelf_message(connector->handle));
        return OFFSETS_UNREAD;
    }
    sink->is_in_doubt = false;
    connector->metrics.letters = status ? 0 : decoded_integer(info, "letters");
    enum sink_offsets result = OFFSETS_KNOWN;
    for (guint i = 0; i < sink->backlogs->len; i++) {
        struct backlog *backlog = sink->backlogs->pdata[i];
        int64_t offset =
            status ? 0 : MAX(decoded_integer(hotshelf_field(info, "offsets"), backlog->name), 0);
        if (offset < backlog->stored || offset - backlog->fetched > READ_PAST_MAX)
            result = OFFSETS_MOVED;
        backlog_confirm(backlog, MAX(offset, backlog->stored));
    }
    return result;
}
