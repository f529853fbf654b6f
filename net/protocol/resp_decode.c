#include "net/protocol/resp.h"

#include <glib.h>

#define LENGTH_DIGITS_MAX 18

static enum decoded broken(struct refusal *refusal, const char *problem)
{
    refusal_set(refusal, HOTSHELF_ERR, "Protocol error: %s", problem);
    return DECODED_BROKEN;
}

static enum decoded too_large(struct refusal *refusal)
{
    refusal_set(refusal, HOTSHELF_TOO_LARGE, "a request may have %zu bytes and %d values",
                REQUEST_BYTES_MAX, REQUEST_VALUES_MAX);
    return DECODED_BROKEN;
}

/* Reads the digits and line end after the type byte at `*at`, and moves past them. */
static inline enum decoded read_length(struct bytes input, size_t *at, size_t *length)
{
    size_t first = *at + 1;
    size_t end = first;
    *length = 0;
    for (; end < input.size && end - first < LENGTH_DIGITS_MAX; end++) {
        unsigned digit = (unsigned)input.data[end] - '0';
        if (digit > 9)
            break;
        *length = *length * 10 + digit;
    }
    if (end < input.size && (end == first || input.data[end] != '\r'))
        return DECODED_BROKEN;
    if (end + 2 > input.size)
        return DECODED_PARTIAL;
    *at = end + 2;
    return input.data[end + 1] == '\n' ? DECODED_REQUEST : DECODED_BROKEN;
}

static enum decoded read_bulks(struct bytes input, struct resp_progress *progress,
                               hotshelf_value *values, struct refusal *refusal)
{
    for (; progress->values_left > 0; progress->values_left--) {
        size_t at = progress->offset;
        if (at == input.size)
            return DECODED_PARTIAL;
        if (input.data[at] != '$') {
            refusal_set(refusal, HOTSHELF_ERR, "Protocol error: expected '$', got %s",
                        QUOTE(((struct bytes){input.data + at, 1})));
            return DECODED_BROKEN;
        }
        size_t length;
        enum decoded result = read_length(input, &at, &length);
        if (result != DECODED_REQUEST)
            return result == DECODED_BROKEN ? broken(refusal, "invalid bulk length") : result;
        size_t end = at + length + 2;
        if (end > REQUEST_BYTES_MAX)
            return too_large(refusal);
        if (end > input.size)
            return DECODED_PARTIAL;
        if (memcmp(input.data + end - 2, "\r\n", 2) != 0)
            return broken(refusal, "a bulk string is longer than its length");
        *values++ = hotshelf_arg((hotshelf_bytes){input.data + at, length});
        progress->offset = end;
    }
    return DECODED_REQUEST;
}

/* Reads a line of one or two digits, with five bytes at hand. Returns its end, or null. */
ALWAYS_INLINE const char *take_short_length(const char *at, char type, size_t *length)
{
    size_t first = (size_t)at[1] - '0';
    size_t second = (size_t)at[2] - '0';
    *length = second <= 9 ? first * 10 + second : first;
    const char *line_end = at + 2 + (second <= 9);
    return *at == type && first <= 9 && memcmp(line_end, "\r\n", 2) == 0 ? line_end + 2 : NULL;
}

/* Takes a good, whole request of under 100 values of under 100 bytes, as nearly all are. */
static bool decode_short_array(struct bytes input, hotshelf_value *values, struct frame *frame)
{
    const ptrdiff_t head_max = 5;
    const char *end = input.data + input.size;
    size_t count;
    const char *at =
        end - input.data >= head_max ? take_short_length(input.data, '*', &count) : NULL;
    if (!at)
        return false;
    for (hotshelf_value *value = values; value < values + count; value++) {
        size_t length;
        if (end - at < head_max || !(at = take_short_length(at, '$', &length)) ||
            (size_t)(end - at) < length + 2 || memcmp(at + length, "\r\n", 2) != 0)
            return false;
        value->type = HOTSHELF_BYTES;
        value->bytes = (hotshelf_bytes){at, length};
        at += length + 2;
    }
    frame->count = count;
    frame->size = (size_t)(at - input.data);
    return true;
}

static enum decoded decode_array(struct bytes input, struct resp_progress *progress,
                                 struct arena *arena, struct frame *frame, struct refusal *refusal)
{
    if (progress->values_left == 0 && decode_short_array(input, arena->values, frame))
        return DECODED_REQUEST;
    enum decoded result = read_bulks(input, progress, arena->values, refusal);
    if (result != DECODED_REQUEST)
        return result;
    /* Either this request is new, or its last part has just come: take its values from the top. */
    size_t at = 0;
    result = read_length(input, &at, &frame->count);
    if (result != DECODED_REQUEST)
        return result == DECODED_BROKEN ? broken(refusal, "invalid multibulk length") : result;
    if (frame->count > REQUEST_VALUES_MAX)
        return too_large(refusal);
    *progress = (struct resp_progress){at, frame->count};
    result = read_bulks(input, progress, arena->values, refusal);
    frame->size = progress->offset;
    return result;
}

static char unescape(const char **at, const char *end)
{
    const char *text = *at;
    if (end - text >= 3 && text[0] == 'x' && g_ascii_isxdigit(text[1]) &&
        g_ascii_isxdigit(text[2])) {
        *at += 3;
        return (char)(g_ascii_xdigit_value(text[1]) * 16 + g_ascii_xdigit_value(text[2]));
    }
    static const char letters[] = "nrtba";
    const char *letter = memchr(letters, *(*at)++, sizeof letters - 1);
    return (char)(letter ? "\n\r\t\b\a"[letter - letters] : *text);
}

/* Copies one word out, quoted as redis-cli quotes. Null if a quote is left open. */
static const char *read_word(const char *at, const char *end, char **out)
{
    char quote = 0;
    while (at < end && (quote || !g_ascii_isspace(*at))) {
        char byte = *at++;
        if (!quote && (byte == '"' || byte == '\'')) {
            quote = byte;
            continue;
        }
        if (quote && byte == quote)
            return at == end || g_ascii_isspace(*at) ? at : NULL;
        if (byte == '\\' && at < end && (quote == '"' || (quote && *at == '\'')))
            byte = unescape(&at, end);
        *(*out)++ = byte;
    }
    return quote ? NULL : at;
}

static enum decoded decode_inline(struct bytes input, struct arena *arena, struct frame *frame,
                                  struct refusal *refusal)
{
    const char *end = memchr(input.data, '\n', MIN(input.size, INLINE_BYTES_MAX));
    if (!end)
        return input.size < INLINE_BYTES_MAX ? DECODED_PARTIAL
                                             : broken(refusal, "too big inline request");
    frame->size = (size_t)(end - input.data) + 1;
    frame->count = 0;
    for (const char *at = input.data; at < end;) {
        if (g_ascii_isspace(*at)) {
            at++;
            continue;
        }
        const char *word = arena->text;
        at = read_word(at, end, &arena->text);
        if (!at)
            return broken(refusal, "unbalanced quotes in request");
        struct bytes text = {word, (size_t)(arena->text - word)};
        /* A web page can make a browser post lines to a loopback port. */
        if (frame->count == 0 && (is_word(text, "POST") || is_word(text, "Host:")))
            return broken(refusal, "this port does not speak HTTP");
        arena->values[frame->count++] = hotshelf_arg((hotshelf_bytes){text.data, text.size});
    }
    return DECODED_REQUEST;
}

enum decoded resp_decode_request(struct bytes input, struct resp_progress *progress,
                                 struct arena *arena, struct frame *frame, struct refusal *refusal)
{
    *frame = (struct frame){.opcode = OPCODE_BY_NAME, .values = arena->values};
    if (input.size == 0)
        return DECODED_PARTIAL;
    enum decoded result = input.data[0] == '*'
                              ? decode_array(input, progress, arena, frame, refusal)
                              : decode_inline(input, arena, frame, refusal);
    if (result != DECODED_REQUEST)
        return result;
    arena->values += frame->count;
    return frame->count > 0 ? DECODED_REQUEST : DECODED_NOTHING;
}
