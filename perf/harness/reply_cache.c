#include "perf/harness/reply_cache.h"

#include "engine/values/tagged.h"

#define ID_OFFSET (BINARY_REPLY_HEADER - sizeof(uint32_t))

struct number_place {
    int64_t *value;
    const char *bytes;
};

void reply_cache_free(struct reply_cache *cache)
{
    buffer_free(&cache->frame);
    buffer_free(&cache->values);
    buffer_free(&cache->mask);
    buffer_free(&cache->numbers);
}

/* Returns the end of those bytes. */
static const char *let_change(struct reply_cache *cache, const char *bytes, size_t size)
{
    memset(cache->mask.data + (bytes - cache->frame.data), 0, size);
    return bytes + size;
}

/* Notes what may change in the value that begins at `tag`, and returns its end. */
static const char *note_layout(struct reply_cache *cache, hotshelf_value *value, const char *tag)
{
    if (value->type == HOTSHELF_BYTES || value->type == HOTSHELF_ERROR)
        return let_change(cache, value->bytes.data, value->bytes.size);
    const char *at = tag + 1;
    if (value->type == HOTSHELF_LIST || value->type == HOTSHELF_MAP) {
        at += sizeof(uint32_t);
        for (size_t i = 0; i < value->list.count * (value->type == HOTSHELF_MAP ? 2 : 1); i++)
            at = note_layout(cache, (hotshelf_value *)&value->list.items[i], at);
        return at;
    }
    if (value->type == HOTSHELF_NULL || *tag >= TAG_SMALL_INTEGER)
        return at;
    buffer_append(&cache->numbers, &(struct number_place){&value->integer, at},
                  sizeof(struct number_place));
    return let_change(cache, at, sizeof(int64_t)) + (value->type == HOTSHELF_DECIMAL);
}

static bool decode_anew(struct reply_cache *cache, struct bytes frame, uint32_t *id)
{
    cache->frame.size = cache->numbers.size = 0;
    buffer_append(&cache->frame, frame.data, frame.size);
    if (!buffer_reserve(&cache->mask, frame.size) ||
        binary_decode_reply(buffer_from(&cache->frame, 0), id, &cache->values))
        return false;
    memset(cache->mask.data, 0xff, frame.size);
    note_layout(cache, (hotshelf_value *)cache->values.data,
                let_change(cache, cache->frame.data + ID_OFFSET, sizeof *id));
    return !cache->numbers.failed;
}

static bool has_same_layout(const struct reply_cache *cache, struct bytes frame)
{
    if (frame.size != cache->frame.size || frame.size == 0)
        return false;
    uint8_t differences = 0;
    for (size_t i = 0; i < frame.size; i++) /* with no early exit, so that it is vectorized */
        differences |= (uint8_t)((frame.data[i] ^ cache->frame.data[i]) & cache->mask.data[i]);
    return differences == 0;
}

const hotshelf_value *reply_cache_decode(struct reply_cache *cache, struct bytes frame,
                                         uint32_t *id)
{
    if (has_same_layout(cache, frame)) {
        memcpy(cache->frame.data, frame.data, frame.size);
        memcpy(id, frame.data + ID_OFFSET, sizeof *id);
        const struct number_place *places = (const struct number_place *)cache->numbers.data;
        for (size_t i = 0; i < cache->numbers.size / sizeof *places; i++)
            memcpy(places[i].value, places[i].bytes, sizeof(int64_t));
    } else if (!decode_anew(cache, frame, id)) {
        cache->frame.size = 0;
        return NULL;
    }
    return (const hotshelf_value *)cache->values.data;
}
