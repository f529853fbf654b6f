/* The input is frames, end to end. Each is read as a reply by the client, and run as a request. */
#include "net/protocol/binary.h"
#include "fuzz/database.h"
#include "fuzz/fuzz.h"
#include "fuzz/replies.h"
#include "support/random.h"

#include <errno.h>

#define LENGTH_SIZE sizeof(uint32_t)

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

struct decoding {
    struct frame frame;
    struct refusal refusal;
    hotshelf_value values[REQUEST_VALUES_MAX];
};

static struct decoding first, again;
static struct buffer encoded;

static void put_value(struct reply *reply, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_NULL) {
        reply_null(reply);
    } else if (value->type == HOTSHELF_ERROR) {
        reply->format->error(reply->out, (struct bytes){value->bytes.data, value->bytes.size});
    } else if (value->type == HOTSHELF_LIST || value->type == HOTSHELF_MAP) {
        bool is_map = value->type == HOTSHELF_MAP;
        (is_map ? reply_map : reply_list)(reply, value->list.count);
        for (size_t i = 0; i < value->list.count << is_map; i++)
            put_value(reply, &value->list.items[i]);
    } else {
        binary_put_argument(reply->out, value);
    }
}

static void check_reply_again(const hotshelf_value *value, uint32_t id)
{
    buffer_rewind(&encoded, 0);
    binary_begin_reply(&encoded, id);
    put_value(&(struct reply){&encoded, &binary_format}, value);
    binary_end_frame(&encoded, 0);
    static struct buffer values;
    uint32_t id_again;
    INVARIANT(binary_decode_reply(buffer_from(&encoded, 0), &id_again, &values) == 0);
    INVARIANT(id_again == id && values_equal(value, (const hotshelf_value *)values.data, 1));

    struct bytes cut = {encoded.data, encoded.size - 1};
    INVARIANT(binary_decode_reply(cut, &id_again, &values) == -EPROTO);
    binary_format.null(&encoded, false);
    INVARIANT(binary_decode_reply(buffer_from(&encoded, 0), &id_again, &values) == -EPROTO);
}

static void try_as_reply(struct bytes frame)
{
    struct buffer values = {0}; /* new each time, so that the decoder has to grow it */
    uint32_t id;
    int error = binary_decode_reply(frame, &id, &values);
    INVARIANT(error == 0 || error == -EPROTO);
    if (!error)
        check_reply_again((const hotshelf_value *)values.data, id);
    buffer_free(&values);
}

static enum decoded decode(struct decoding *decoding, struct bytes input)
{
    return binary_decode_request(input, &(struct arena){decoding->values}, &decoding->frame,
                                 &decoding->refusal);
}

static void check_request_again(const struct frame *frame)
{
    buffer_rewind(&encoded, 0);
    binary_begin_request(&encoded, frame->id, frame->opcode);
    for (size_t i = 0; i < frame->count; i++)
        binary_put_argument(&encoded, &frame->values[i]);
    binary_end_frame(&encoded, 0);
    INVARIANT(encoded.size <= frame->size);
    INVARIANT(decode(&again, (struct bytes){encoded.data, encoded.size - 1}) == DECODED_PARTIAL);
    INVARIANT(decode(&again, buffer_from(&encoded, 0)) == DECODED_REQUEST);
    INVARIANT(again.frame.id == frame->id && again.frame.opcode == frame->opcode);
    INVARIANT(again.frame.count == frame->count);
    INVARIANT(values_equal(again.frame.values, frame->values, frame->count));
}

static void check_refusal(const struct refusal *refusal)
{
    buffer_rewind(&encoded, 0);
    struct reply reply = {&encoded, &binary_format};
    reply_error(&reply, refusal->text);
    bool too_large = status_of_error(bytes_of(refusal->text)) == HOTSHELF_TOO_LARGE;
    reply_check(&reply, too_large ? HOTSHELF_TOO_LARGE : HOTSHELF_INVALID);
}

/* Returns whether the stream goes on after it. */
static bool try_as_request(struct database *database, struct bytes frame)
{
    enum decoded result = decode(&first, frame);
    if (result == DECODED_REFUSED || result == DECODED_BROKEN)
        check_refusal(&first.refusal);
    if (result == DECODED_PARTIAL)
        INVARIANT(binary_frame_size(frame) == 0);
    if (result == DECODED_PARTIAL || result == DECODED_BROKEN)
        return false;
    INVARIANT(first.frame.size == frame.size);
    if (result == DECODED_REQUEST) {
        check_request_again(&first.frame);
        database_run(database, first.frame);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct database *database = database_begin(input, &binary_format);
    for (bool going = true; going && input.size > 0;) {
        size_t frame_size = binary_frame_size(input);
        struct bytes frame = {input.data, frame_size ? frame_size : input.size};
        char *copy = fuzz_copy(frame);
        try_as_reply((struct bytes){copy, frame.size});
        going = try_as_request(database, (struct bytes){copy, frame.size});
        free(copy);
        input = (struct bytes){input.data + frame.size, input.size - frame.size};
    }
    database_end(database);
    return 0;
}

/* Most changes stay within one frame and mend its length, or they would spoil all that follows. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    struct random random = random_from(seed);
    size_t chosen = random_below(&random, size);
    size_t start = 0;
    size_t frame;
    while ((frame = binary_frame_size((struct bytes){(const char *)data + start, size - start})) &&
           start + frame <= chosen)
        start += frame;
    if (frame <= LENGTH_SIZE || size > most || random_below(&random, 8) == 0)
        return LLVMFuzzerMutate(data, size, most);

    size_t rest = size - start - frame;
    uint8_t *body = data + start + LENGTH_SIZE;
    memmove(data + most - rest, data + size - rest, rest);
    uint32_t length =
        (uint32_t)LLVMFuzzerMutate(body, frame - LENGTH_SIZE, most - rest - start - LENGTH_SIZE);
    memcpy(data + start, &length, sizeof length);
    memmove(body + length, data + most - rest, rest);
    return start + LENGTH_SIZE + length + rest;
}
