/* The input is what a RESP client sends: requests in either form, end to end. */
#include "net/protocol/resp.h"
#include "fuzz/database.h"
#include "fuzz/fuzz.h"
#include "fuzz/replies.h"
#include "support/random.h"

struct decoding {
    enum decoded result;
    struct frame frame;
    struct refusal refusal;
    hotshelf_value values[REQUEST_VALUES_MAX];
    char text[INLINE_BYTES_MAX];
};

static struct decoding whole, again;

static void decode(struct decoding *decoding, struct bytes input, struct resp_progress *progress)
{
    struct arena arena = {decoding->values, decoding->text};
    decoding->result =
        resp_decode_request(input, progress, &arena, &decoding->frame, &decoding->refusal);
}

static bool is_framed(const struct decoding *decoding)
{
    return decoding->result == DECODED_REQUEST || decoding->result == DECODED_NOTHING;
}

static void check_same_values(void)
{
    INVARIANT(again.result == whole.result && again.frame.count == whole.frame.count);
    INVARIANT(values_equal(again.frame.values, whole.frame.values, whole.frame.count));
}

/* The bytes move between pieces, as they do when a session's buffer grows. */
static void check_in_pieces(struct bytes input, struct random *random)
{
    struct resp_progress progress = {0};
    char *copy = NULL;
    size_t size = 0;
    do {
        free(copy);
        size += 1 + random_below(random, 1 + size / 2);
        size = MIN(size, input.size);
        copy = fuzz_copy((struct bytes){input.data, size});
        decode(&again, (struct bytes){copy, size}, &progress);
        INVARIANT(!is_framed(&whole) || is_framed(&again) == (size >= whole.frame.size));
    } while (again.result == DECODED_PARTIAL && size < input.size);

    INVARIANT(again.result == whole.result);
    if (whole.result == DECODED_BROKEN)
        INVARIANT(strcmp(again.refusal.text, whole.refusal.text) == 0);
    if (is_framed(&whole)) {
        INVARIANT(again.frame.size == whole.frame.size);
        check_same_values();
    }
    free(copy);
}

/* A list of texts in a reply has the form of a request. */
static void check_as_array(void)
{
    static struct buffer array;
    buffer_rewind(&array, 0);
    struct reply reply = {&array, &resp2_format};
    reply_list(&reply, whole.frame.count);
    for (size_t i = 0; i < whole.frame.count; i++) {
        hotshelf_bytes word = whole.frame.values[i].bytes;
        reply_text(&reply, (struct bytes){word.data, word.size});
    }
    decode(&again, buffer_from(&array, 0), &(struct resp_progress){0});
    check_same_values();
    INVARIANT(again.frame.size == array.size);
}

static void check_refusal(void)
{
    static struct buffer out;
    buffer_rewind(&out, 0);
    struct reply reply = {&out, &resp2_format};
    reply_error(&reply, whole.refusal.text);
    bool too_large = status_of_error(bytes_of(whole.refusal.text)) == HOTSHELF_TOO_LARGE;
    reply_check(&reply, too_large ? HOTSHELF_TOO_LARGE : HOTSHELF_ERR);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct random random = random_from(fuzz_hash(input));
    struct database *database = database_begin(input, size % 2 ? &resp2_format : &resp3_format);
    while (input.size > 0) {
        decode(&whole, input, &(struct resp_progress){0});
        check_in_pieces(input, &random);
        if (whole.result == DECODED_BROKEN)
            check_refusal();
        if (!is_framed(&whole))
            break;
        INVARIANT(whole.frame.size > 0 && whole.frame.size <= input.size);
        check_as_array();
        if (whole.result == DECODED_REQUEST)
            database_run(database, whole.frame);
        input = (struct bytes){input.data + whole.frame.size, input.size - whole.frame.size};
    }
    database_end(database);
    return 0;
}
