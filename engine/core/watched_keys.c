#include "engine/core/watched_keys.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* It never grows, which would be a stall. --client-memory keeps the chains short. */
#define CHAINS 65536

void watched_keys_init(struct watched_keys *keys, uint64_t seed)
{
    *keys = (struct watched_keys){.seed = seed};
    TAILQ_INIT(&keys->due);
}

void watched_keys_destroy(struct watched_keys *keys)
{
    free(keys->chains);
    keys->chains = NULL;
}

static uint64_t hash_of(const struct watched_keys *keys, struct bytes name)
{
    return XXH3_64bits_withSeed(name.data, name.size, keys->seed);
}

/* The link to the key or, if there is none, the end of its chain. */
static struct watched_key **link_of(const struct watched_keys *keys, uint64_t hash,
                                    struct bytes name)
{
    struct watched_key **link = &keys->chains[hash % CHAINS];
    while (*link && ((*link)->hash != hash || !bytes_equal((*link)->name, name)))
        link = &(*link)->next;
    return link;
}

static struct watched_key *find(const struct watched_keys *keys, struct bytes name)
{
    return keys->count > 0 ? *link_of(keys, hash_of(keys, name), name) : NULL;
}

static struct watched_key *hold(struct watched_keys *keys, struct bytes name)
{
    if (!keys->chains && !(keys->chains = calloc(CHAINS, sizeof(struct watched_key *))))
        return NULL;
    uint64_t hash = hash_of(keys, name);
    struct watched_key **link = link_of(keys, hash, name);
    if (!*link) {
        struct watched_key *key = malloc(sizeof *key + name.size);
        if (!key)
            return NULL;
        *key = (struct watched_key){.hash = hash,
                                    .name = bytes_keep(&(char *){(char *)(key + 1)}, name)};
        TAILQ_INIT(&key->line);
        *link = key;
        keys->count++;
    }
    (*link)->holders++;
    return *link;
}

void watched_keys_end_due(struct watched_keys *keys, struct watched_key *key)
{
    if (key->is_due)
        TAILQ_REMOVE(&keys->due, key, in_due);
    key->is_due = false;
}

static void release(struct watched_keys *keys, struct watched_key *key)
{
    if (--key->holders > 0)
        return;
    if (key->is_tentative)
        LIST_REMOVE(key, in_tentative);
    watched_keys_end_due(keys, key);
    *link_of(keys, key->hash, key->name) = key->next;
    keys->count--;
    free(key);
}

static void make_due(struct watched_keys *keys, struct watched_key *key)
{
    key->batch = 0;
    if (key->is_due || TAILQ_EMPTY(&key->line))
        return;
    TAILQ_INSERT_TAIL(&keys->due, key, in_due);
    key->is_due = true;
}

static void count_change(struct watched_keys *keys, struct watched_key *key)
{
    key->changes++;
    make_due(keys, key);
}

void watched_keys_note_change(struct watched_keys *keys, struct bytes name, bool is_tentative)
{
    struct watched_key *key = find(keys, name);
    if (!key || key->is_tentative)
        return;
    key->is_tentative = is_tentative;
    if (is_tentative)
        LIST_INSERT_HEAD(&keys->tentative, key, in_tentative);
    else
        count_change(keys, key);
}

void watched_keys_note_flush(struct watched_keys *keys, bool is_tentative)
{
    keys->is_flush_tentative = is_tentative;
    keys->flushes += !is_tentative;
}

void watched_keys_settle(struct watched_keys *keys, bool keep)
{
    keys->flushes += keep && keys->is_flush_tentative;
    keys->is_flush_tentative = false;
    struct watched_key *key;
    LIST_FOREACH (key, &keys->tentative, in_tentative) {
        key->is_tentative = false;
        if (keep)
            count_change(keys, key);
    }
    LIST_INIT(&keys->tentative);
}

static size_t bytes_to_hold(const struct watched_key *key)
{
    return sizeof *key + key->name.size + MAX(sizeof(struct watch), sizeof(struct key_place));
}

void watches_begin_adding(struct watched_keys *keys, const struct watches *watches)
{
    keys->last_mark++;
    for (size_t i = 0; i < watches_count(watches); i++)
        watches_at(watches, i)->key->mark = keys->last_mark;
}

bool watches_add(struct watched_keys *keys, struct watches *watches, struct bytes name)
{
    struct watched_key *key =
        buffer_reserve(&watches->each, sizeof(struct watch)) ? hold(keys, name) : NULL;
    if (!key)
        return false;
    if (key->mark == keys->last_mark) {
        key->holders--; /* the first watch still holds it */
        return true;
    }
    key->mark = keys->last_mark;
    struct watch watch = {key, key->changes, keys->flushes, WATCH_UNSEEN};
    buffer_append(&watches->each, &watch, sizeof watch);
    watches->bytes += bytes_to_hold(key);
    return true;
}

void watches_truncate(struct watched_keys *keys, struct watches *watches, size_t count)
{
    for (size_t i = count; i < watches_count(watches); i++) {
        watches->bytes -= bytes_to_hold(watches_at(watches, i)->key);
        release(keys, watches_at(watches, i)->key);
    }
    buffer_rewind(&watches->each, count * sizeof(struct watch));
}

void watches_clear(struct watched_keys *keys, struct watches *watches)
{
    watches_truncate(keys, watches, 0);
    buffer_free(&watches->each);
    watches->is_broken = false;
}

/* A flush is not noted key by key, which would take time: it changes those that had a set. */
bool watches_hold(const struct watched_keys *keys, const struct watches *watches, int64_t now_ms)
{
    for (size_t i = 0; i < watches_count(watches); i++) {
        const struct watch *watch = watches_at(watches, i);
        if (watch->changes != watch->key->changes ||
            (watch->expires_ms > 0 &&
             (watch->expires_ms <= now_ms || watch->flushes != keys->flushes)))
            return false;
    }
    return !watches->is_broken;
}

struct key_places *key_places_new(size_t most)
{
    struct key_places *places = malloc(sizeof *places + most * sizeof(struct key_place));
    if (places)
        *places = (struct key_places){0};
    return places;
}

bool key_places_add(struct watched_keys *keys, struct key_places *places, struct bytes name,
                    struct wait *wait)
{
    struct watched_key *key = hold(keys, name);
    if (!key)
        return false;
    struct key_place *place = &places->each[places->count++];
    *place = (struct key_place){.key = key, .wait = wait};
    TAILQ_INSERT_TAIL(&key->line, place, in_line);
    places->bytes += bytes_to_hold(key);
    return true;
}

void key_places_free(struct watched_keys *keys, struct key_places *places)
{
    for (size_t i = 0; places && i < places->count; i++) {
        struct key_place *place = &places->each[i];
        TAILQ_REMOVE(&place->key->line, place, in_line);
        make_due(keys, place->key);
        release(keys, place->key);
    }
    free(places);
}

bool watched_keys_has_earlier(const struct watched_keys *keys, struct bytes name,
                              const struct wait *wait)
{
    const struct watched_key *key = find(keys, name);
    return key && !TAILQ_EMPTY(&key->line) && TAILQ_FIRST(&key->line)->wait != wait;
}
