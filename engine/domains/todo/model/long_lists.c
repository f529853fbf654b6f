#include "engine/domains/todo/model/long_lists.h"

#include <stdlib.h>

#define CACHED_LISTS 32 /* the index of the longest takes about 600 KiB */
#define WALKS_PER_BUILD 16

struct cached_list {
    shm_ref list;
    uint32_t walks;
    uint64_t last_use;
    struct list_index *index; /* or null */
};

struct long_lists {
    struct heap_cache base;
    uint64_t uses;
    struct cached_list lists[CACHED_LISTS];
};

static void destroy(struct heap_cache *base)
{
    struct long_lists *cache = OWNER_OF(base, struct long_lists, base);
    for (size_t i = 0; i < CACHED_LISTS; i++)
        free(cache->lists[i].index);
    free(cache);
}

static void forget(struct cached_list *cached)
{
    free(cached->index);
    *cached = (struct cached_list){0};
}

/* `added` is how many entries the list has gained that its index has not been told of. */
static struct cached_list *find(struct heap *heap, shm_ref list, uint32_t added)
{
    uint32_t entries = packed_list_label(&heap->latest, list).entries;
    if (!heap->cache || entries < LONG_LIST)
        return NULL;
    struct long_lists *cache = OWNER_OF(heap->cache, struct long_lists, base);
    for (struct cached_list *cached = cache->lists; cached < cache->lists + CACHED_LISTS;
         cached++) {
        if (cached->list != list)
            continue;
        if (!cached->index || list_index_entries(cached->index) + added == entries)
            return cached;
        forget(cached);
    }
    return NULL;
}

static struct cached_list *replace_oldest(struct long_lists *cache, shm_ref list)
{
    struct cached_list *oldest = cache->lists;
    for (size_t i = 1; i < CACHED_LISTS; i++)
        if (cache->lists[i].last_use < oldest->last_use)
            oldest = &cache->lists[i];
    forget(oldest);
    oldest->list = list;
    return oldest;
}

struct list_index *long_lists_use(struct heap *heap, shm_ref list)
{
    if (!heap->cache) {
        struct long_lists *made = calloc(1, sizeof *made);
        if (!made)
            return NULL;
        made->base.destroy = destroy;
        heap->cache = &made->base;
    }
    struct long_lists *cache = OWNER_OF(heap->cache, struct long_lists, base);
    struct cached_list *cached = find(heap, list, 0);
    if (!cached)
        cached = replace_oldest(cache, list);
    cached->last_use = ++cache->uses;
    if (!cached->index && ++cached->walks % WALKS_PER_BUILD == 0)
        cached->index = list_index_build(heap, list);
    return cached->index;
}

void long_lists_add(struct heap *heap, shm_ref list, struct packed_list_place place)
{
    struct cached_list *cached = find(heap, list, 1);
    if (cached && cached->index && !list_index_add(cached->index, place))
        forget(cached);
}

void long_lists_change(struct heap *heap, shm_ref list, struct packed_list_place place)
{
    struct cached_list *cached = find(heap, list, 0);
    if (cached && cached->index)
        list_index_change(cached->index, place);
}

void long_lists_remove(struct heap *heap, shm_ref list, struct packed_list_place place)
{
    struct cached_list *cached = find(heap, list, 0);
    if (!cached || !cached->index)
        return;
    list_index_remove(cached->index, place);
    if (list_index_entries(cached->index) < LONG_LIST)
        forget(cached);
}
