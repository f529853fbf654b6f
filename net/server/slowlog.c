#include "net/server/slowlog.h"

#include "engine/values/real.h"
#include "net/io/time.h"
#include "net/protocol/opcodes.h"

#include <stdio.h>
#include <stdlib.h>

/* Redis's limits on what an entry keeps of a request. */
#define WORDS_MAX 32
#define WORD_BYTES_MAX 128

#define NOTE_BYTES_MAX 48 /* of one that says what was left out */

struct slowlog_entry {
    TAILQ_ENTRY(slowlog_entry) entry;
    int64_t id, time_seconds, duration_us;
    size_t word_count;
    /* The request's words, the client's address and its name, each after a byte for its size. */
    struct buffer texts;
};

_Static_assert(WORD_BYTES_MAX + NOTE_BYTES_MAX <= UINT8_MAX, "a size has one byte");

void slowlog_init(struct slowlog *log)
{
    *log = (struct slowlog){{SLOWLOG_DEFAULT_US, SLOWLOG_DEFAULT_LENGTH}};
    TAILQ_INIT(&log->entries);
}

void slowlog_destroy(struct slowlog *log)
{
    log->controls.max_length = 0;
    slowlog_trim(log);
}

int64_t slowlog_length(const struct slowlog *log)
{
    return MIN(log->next_id - log->controls.first_id, log->controls.max_length);
}

void slowlog_trim(struct slowlog *log)
{
    if (log->is_pinned)
        return;
    log->controls.first_id = log->next_id - slowlog_length(log);
    struct slowlog_entry *oldest = TAILQ_LAST(&log->entries, slowlog_entries);
    for (struct slowlog_entry *next; oldest && oldest->id < log->controls.first_id; oldest = next) {
        next = TAILQ_PREV(oldest, slowlog_entries, entry);
        TAILQ_REMOVE(&log->entries, oldest, entry);
        buffer_free(&oldest->texts);
        free(oldest);
    }
}

static void put_text(struct buffer *texts, struct bytes text)
{
    size_t kept = MIN(text.size, WORD_BYTES_MAX);
    char note[NOTE_BYTES_MAX] = "";
    if (kept < text.size)
        snprintf(note, sizeof note, "... (%zu more bytes)", text.size - kept);
    buffer_append(texts, &(uint8_t){(uint8_t)(kept + strlen(note))}, 1);
    buffer_append(texts, text.data, kept);
    buffer_append(texts, note, strlen(note));
}

static void put_value(struct buffer *texts, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_BYTES) {
        put_text(texts, (struct bytes){value->bytes.data, value->bytes.size});
        return;
    }
    struct number_text number = value->type == HOTSHELF_REAL ? real_text(value->real)
                                : value->type == HOTSHELF_DECIMAL
                                    ? decimal_text(value->decimal)
                                    : decimal_text((hotshelf_decimal){value->integer, 0});
    put_text(texts, (struct bytes){number.text, number.size});
}

/*
 * A malformed request may have its token anywhere, so this goes by what is known to be harmless. A
 * tool for Redis may also try to set a password with CONFIG SET.
 */
static bool may_be_token(const struct slow_request *request, size_t position)
{
    const hotshelf_value *word = &request->arguments[position];
    uint16_t opcode = request->command->opcode;
    if (opcode == OPCODE_HELLO)
        return !value_is_word(word, "AUTH") && !value_is_word(word, "SETNAME") &&
               !(position == 0 && (value_is_word(word, "2") || value_is_word(word, "3")));
    if (opcode == OPCODE_CONFIG)
        return position > 0 && position % 2 == 0 && value_is_word(request->arguments, "SET") &&
               !value_is_word(word - 1, SLOWLOG_THRESHOLD_SETTING) &&
               !value_is_word(word - 1, SLOWLOG_LENGTH_SETTING);
    return opcode == OPCODE_AUTH;
}

/* Returns how many words that made. */
static size_t put_request(struct buffer *texts, const struct slow_request *request)
{
    bool is_whole = request->count < WORDS_MAX;
    size_t kept = is_whole ? request->count : WORDS_MAX - 2;
    put_text(texts, request->name);
    for (size_t i = 0; i < kept; i++)
        if (may_be_token(request, i))
            put_text(texts, BYTES("(redacted)"));
        else
            put_value(texts, &request->arguments[i]);
    if (is_whole)
        return 1 + kept;
    char note[NOTE_BYTES_MAX];
    snprintf(note, sizeof note, "... (%zu more arguments)", request->count - kept);
    put_text(texts, bytes_of(note));
    return WORDS_MAX;
}

void slowlog_add(struct slowlog *log, const struct slow_request *request)
{
    struct buffer texts = {0};
    size_t word_count = put_request(&texts, request);
    put_text(&texts, bytes_of(request->client_address));
    put_text(&texts, bytes_of(request->client_name));
    struct slowlog_entry *entry = texts.failed ? NULL : malloc(sizeof *entry);
    if (!entry) {
        buffer_free(&texts);
        return;
    }
    *entry = (struct slowlog_entry){.id = log->next_id++,
                                    .time_seconds = time_wall_ms() / SECOND_MS,
                                    .duration_us = request->duration_us,
                                    .word_count = word_count,
                                    .texts = texts};
    TAILQ_INSERT_HEAD(&log->entries, entry, entry);
    slowlog_trim(log);
}

/* Replies so many texts from `at` on, and returns where the next one is. */
static const char *reply_texts(struct reply *reply, const char *at, size_t count)
{
    for (; count > 0; count--, at += 1 + (uint8_t)*at)
        reply_text(reply, (struct bytes){at + 1, (uint8_t)*at});
    return at;
}

void slowlog_reply(const struct slowlog *log, int64_t count, struct reply *reply)
{
    count = MIN(count, slowlog_length(log));
    reply_list(reply, (size_t)count);
    const struct slowlog_entry *entry = TAILQ_FIRST(&log->entries);
    for (; count > 0 && reply_pace(reply, (size_t)count);
         count--, entry = TAILQ_NEXT(entry, entry)) {
        reply_list(reply, 6);
        reply_integer(reply, entry->id);
        reply_integer(reply, entry->time_seconds);
        reply_integer(reply, entry->duration_us);
        reply_list(reply, entry->word_count);
        const char *client = reply_texts(reply, entry->texts.data, entry->word_count);
        reply_texts(reply, client, 2);
    }
}
