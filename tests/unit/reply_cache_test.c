#include "perf/harness/reply_cache.h"
#include "support/random.h"
#include "support/require.h"

TestSuite(reply_cache, .timeout = 120);

static void put_any(struct random *random, struct buffer *out, uint32_t depth)
{
    static const char letters[200] = "some text";
    uint32_t kind = random_below(random, depth < 3 ? 9 : 7);
    size_t count = random_below(random, 5);
    struct bytes text = {letters, random_below(random, count ? 12 : sizeof letters)};
    if (kind == 0)
        binary_put_argument(out, &(hotshelf_value){HOTSHELF_NULL});
    else if (kind <= 2)
        binary_format.integer(out, random_below(random, 128));
    else if (kind == 3)
        binary_format.real(out, random_below(random, 999) / 7.0);
    else if (kind == 4)
        binary_format.decimal(out, (hotshelf_decimal){random_below(random, 999), (uint8_t)count});
    else if (kind <= 6)
        (kind == 5 ? binary_format.text : binary_format.error)(out, text);
    else
        (kind == 7 ? binary_format.list : binary_format.map)(out, count);
    for (size_t i = 0; kind >= 7 && i < count * (kind == 7 ? 1 : 2); i++)
        put_any(random, out, depth + 1);
}

static void require_same(const hotshelf_value *a, const hotshelf_value *b)
{
    REQUIRE(a->type == b->type);
    if (a->type == HOTSHELF_BYTES || a->type == HOTSHELF_ERROR) {
        REQUIRE(bytes_equal((struct bytes){a->bytes.data, a->bytes.size},
                            (struct bytes){b->bytes.data, b->bytes.size}));
    } else if (a->type == HOTSHELF_LIST || a->type == HOTSHELF_MAP) {
        REQUIRE(a->list.count == b->list.count);
        for (size_t i = 0; i < a->list.count * (a->type == HOTSHELF_MAP ? 2 : 1); i++)
            require_same(&a->list.items[i], &b->list.items[i]);
    } else if (a->type != HOTSHELF_NULL) {
        REQUIRE(a->integer == b->integer);
        REQUIRE(a->type != HOTSHELF_DECIMAL || a->decimal.scale == b->decimal.scale);
    }
}

/* Returns whether the frame is well formed. */
static bool require_as_decoded(struct reply_cache *cache, struct bytes frame, struct buffer *values)
{
    uint32_t id;
    uint32_t cached_id;
    const hotshelf_value *cached = reply_cache_decode(cache, frame, &cached_id);
    REQUIRE((binary_decode_reply(frame, &id, values) == 0) == (cached != NULL));
    if (cached) {
        REQUIRE(cached_id == id);
        require_same(cached, (const hotshelf_value *)values->data);
    }
    return cached;
}

Test(reply_cache, agrees_with_the_decoder_whichever_byte_changes)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct reply_cache cache = {0};
    struct buffer frame = {0};
    struct buffer values = {0};
    for (uint32_t round = 0; round < 3000; round++) {
        frame.size = 0;
        binary_begin_reply(&frame, round);
        put_any(&random, &frame, 0);
        binary_end_frame(&frame, 0);
        REQUIRE(require_as_decoded(&cache, buffer_from(&frame, 0), &values));
        for (int change = 0; change < 30; change++) {
            char *byte = &frame.data[random_below(&random, frame.size)];
            char before = *byte;
            *byte = (char)(before ^ 1 << random_below(&random, 8));
            if (!require_as_decoded(&cache, buffer_from(&frame, 0), &values))
                *byte = before;
            REQUIRE(require_as_decoded(&cache, buffer_from(&frame, 0), &values));
        }
    }
    reply_cache_free(&cache);
    buffer_free(&frame);
    buffer_free(&values);
}
