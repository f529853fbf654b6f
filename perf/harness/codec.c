#include "perf/harness/codec.h"

#include "net/client/server_commands.h"
#include "net/protocol/binary.h"
#include "net/protocol/resp.h"

#include <stdlib.h>

#define RESP_VALUE_MIN 3 /* bytes */

void codec_init(struct codec *codec, bool resp)
{
    *codec = (struct codec){.resp = resp};
    command_table_init(&codec->table);
    command_table_add(&codec->table, &server_commands);
}

void codec_free(struct codec *codec)
{
    buffer_free(&codec->values);
    reply_cache_free(&codec->binary);
}

static void put_resp(struct buffer *out, const char *command, const hotshelf_value *args,
                     size_t count)
{
    resp2_format.list(out, 1 + count);
    resp2_format.text(out, bytes_of(command));
    for (const hotshelf_value *arg = args; arg < args + count; arg++)
        if (arg->type == HOTSHELF_INTEGER)
            resp2_format.decimal(out, (hotshelf_decimal){arg->integer, 0});
        else
            resp2_format.text(out, (struct bytes){arg->bytes.data, arg->bytes.size});
}

void codec_put(struct codec *codec, struct buffer *out, uint32_t id, const char *command,
               const hotshelf_value *args, size_t count)
{
    if (codec->resp) {
        put_resp(out, command, args, count);
        return;
    }
    if (command != codec->name) {
        const struct command *row = command_table_find_name(&codec->table, bytes_of(command));
        codec->name = command;
        codec->opcode = row ? row->opcode : OPCODE_BY_NAME;
    }
    size_t start = binary_begin_request(out, id, codec->opcode);
    if (codec->opcode == OPCODE_BY_NAME)
        binary_format.text(out, bytes_of(command));
    for (size_t i = 0; i < count; i++)
        binary_put_argument(out, &args[i]);
    binary_end_frame(out, start);
}

struct resp_input {
    const char *at, *end;
    hotshelf_value *next, *last; /* room for the items of lists */
};

/* False if the input ends first. */
static bool read_resp(struct resp_input *source, hotshelf_value *value)
{
    const char *line = source->at;
    const char *line_end = memchr(line, '\n', (size_t)(source->end - line));
    if (!line_end)
        return false;
    VERIFY(line_end - line >= 2 && line_end[-1] == '\r');
    hotshelf_bytes text = {line + 1, (size_t)(line_end - line - 2)};
    source->at = line_end + 1;
    *value = (hotshelf_value){*line == '-' ? HOTSHELF_ERROR : HOTSHELF_BYTES, {.bytes = text}};
    if (*line == '+' || *line == '-')
        return true;
    int64_t number = strtoll(text.data, NULL, 10);
    if (*line == ':' || number < 0) {
        *value = (hotshelf_value){*line == ':' ? HOTSHELF_INTEGER : HOTSHELF_NULL, {number}};
        return true;
    }
    if (*line == '$') {
        value->bytes = (hotshelf_bytes){source->at, (size_t)number};
        if (source->end - source->at - 2 < number)
            return false;
        source->at += number + 2;
        return true;
    }
    VERIFY(*line == '*');
    if (source->last - source->next < number)
        return false;
    hotshelf_value *items = source->next;
    source->next += number;
    *value = (hotshelf_value){HOTSHELF_LIST, {.list = {items, (size_t)number}}};
    for (int64_t i = 0; i < number; i++)
        if (!read_resp(source, &items[i]))
            return false;
    return true;
}

static const hotshelf_value *take_resp(struct codec *codec, struct bytes *input)
{
    size_t room = 1 + input->size / RESP_VALUE_MIN;
    VERIFY(buffer_reserve(&codec->values, room * sizeof(hotshelf_value)));
    hotshelf_value *values = (hotshelf_value *)codec->values.data;
    struct resp_input source = {input->data, input->data + input->size, values + 1, values + room};
    if (!read_resp(&source, values))
        return NULL;
    *input = (struct bytes){source.at, (size_t)(source.end - source.at)};
    return values;
}

static const hotshelf_value *take_binary(struct codec *codec, struct bytes *input, uint32_t id)
{
    struct bytes frame = {input->data, binary_frame_size(*input)};
    if (frame.size == 0)
        return NULL;
    uint32_t answered;
    const hotshelf_value *reply = reply_cache_decode(&codec->binary, frame, &answered);
    VERIFY(reply && answered == id);
    *input = (struct bytes){input->data + frame.size, input->size - frame.size};
    return reply;
}

const hotshelf_value *codec_take(struct codec *codec, struct bytes *input, uint32_t id)
{
    return codec->resp ? take_resp(codec, input) : take_binary(codec, input, id);
}

int64_t value_whole(const hotshelf_value *value)
{
    if (value->type == HOTSHELF_DECIMAL && value->decimal.scale == 0)
        return value->decimal.units;
    if (value->type == HOTSHELF_REAL && value->real == (double)(int64_t)value->real)
        return (int64_t)value->real;
    int64_t number;
    VERIFY(value_integer(value, &number));
    return number;
}
