#include "engine/domains/zset/model/zset.h"

void zset_open_at(struct zset *zset, struct view *view, shm_ref record, int64_t now_ms)
{
    zset->view = view;
    zset->count = 0;
    zset->expires_ms = UNSET;
    zset->small = BYTES("");
    zset->large = NULL;
    struct zset_key copy;
    const struct zset_key *key = record ? view_fetch(view, record, sizeof copy, &copy) : NULL;
    if (!key || key->expires_ms <= now_ms)
        return;
    zset->expires_ms = key->expires_ms;
    if (key->small_count > 0) {
        zset->count = key->small_count;
        zset->small = (struct bytes){view_fetch(view, key->body, key->small_size, zset->copy.small),
                                     key->small_size};
        zset->small.size = view->lapped ? 0 : zset->small.size;
    } else {
        zset->large = view_fetch(view, key->body, sizeof *zset->large, &zset->copy.large);
        zset->count = zset->large->ranking.order.count - zset->large->tombstone.count;
    }
}

/* Converts a rank in the tree to one that reads see. A deleted rank gives the next live one. */
static uint32_t visible_rank(const struct large_set *large, uint32_t rank)
{
    return rank <= large->tombstone.first
               ? rank
               : rank - MIN(rank - large->tombstone.first, large->tombstone.count);
}

bool zset_find(const struct zset *zset, struct bytes name, int64_t *sort_key, uint32_t *rank)
{
    const struct large_set *large = zset->large;
    if (!large)
        return small_find(zset->small, name, sort_key, rank ? rank : &(uint32_t){0});
    struct ranking_member member;
    if (!ranking_find(zset->view, &large->ranking, name, &member))
        return false;
    *sort_key = member.key.score;
    if (!rank && large->tombstone.count == 0)
        return true;
    uint32_t in_tree = tree_rank(zset->view, &large->ranking.order, &member.key, member.record);
    if (rank)
        *rank = visible_rank(large, in_tree);
    return in_tree < large->tombstone.first ||
           in_tree - large->tombstone.first >= large->tombstone.count;
}

_Static_assert(ZSET_FINDS_MAX <= INDEX_LOOKUPS_MAX, "one call makes all the lookups");

uint64_t zset_find_many(const struct zset *zset, const struct bytes *names, uint64_t asked,
                        int64_t *sort_keys)
{
    struct name_lookup lookups[ZSET_FINDS_MAX];
    struct name_lookup *made[ZSET_FINDS_MAX];
    size_t count = 0;
    uint64_t found = 0;
    for (; asked; asked &= asked - 1) {
        size_t i = (size_t)__builtin_ctzll(asked);
        if (!zset->large || zset->large->tombstone.count > 0) {
            found |= (uint64_t)zset_find(zset, names[i], &sort_keys[i], NULL) << i;
            continue;
        }
        lookups[i].index = zset->large->ranking.members;
        lookups[i].name = names[i];
        made[count++] = &lookups[i];
    }
    if (count > 0)
        index_find_many(zset->view, made, count);
    while (count-- > 0) {
        size_t i = (size_t)(made[count] - lookups);
        if (!lookups[i].record)
            continue;
        int64_t copy;
        sort_keys[i] =
            *(const int64_t *)view_fetch(zset->view, lookups[i].record, sizeof copy, &copy);
        found |= UINT64_C(1) << i;
    }
    return found;
}

uint32_t zset_count_before(const struct zset *zset, const struct tree_key *key)
{
    if (!zset->large)
        return small_rank(zset->small, key);
    return visible_rank(zset->large, tree_rank(zset->view, &zset->large->ranking.order, key, 0));
}

/* Opens the next part of the range: all of it, or what lies on one side of the tombstone. */
static void open_next_part(struct zset_cursor *cursor)
{
    const struct large_set *large = cursor->zset->large;
    uint32_t first = cursor->first;
    uint32_t end = first + cursor->count;
    if (first < large->tombstone.first && large->tombstone.first < end)
        *(cursor->descending ? &first : &end) = large->tombstone.first;
    cursor->count -= end - first;
    cursor->first = cursor->descending ? cursor->first : end;
    ranking_open(&cursor->large, cursor->zset->view, &large->ranking, &large->ranking.order,
                 first < large->tombstone.first ? first : first + large->tombstone.count,
                 end - first, cursor->descending);
}

void zset_walk(struct zset_cursor *cursor, const struct zset *zset, uint32_t first, uint32_t count,
               bool descending)
{
    cursor->zset = zset;
    cursor->first = first;
    cursor->count = count;
    cursor->descending = descending;
    if (zset->large) {
        open_next_part(cursor);
        return;
    }
    struct bytes rest = zset->small;
    struct tree_key entry;
    for (uint32_t rank = 0; rank < SMALL_MEMBERS_MAX; rank++) {
        cursor->small_offsets[rank] = (uint16_t)(zset->small.size - rest.size);
        if (!small_take(&rest, &entry))
            break;
    }
}

bool zset_next(struct zset_cursor *cursor, int64_t *sort_key, struct bytes *name)
{
    const struct zset *zset = cursor->zset;
    if (zset->large && ranking_next(&cursor->large, sort_key, name))
        return true;
    if (cursor->count == 0 || zset->view->lapped)
        return false;
    if (zset->large) {
        open_next_part(cursor);
        return ranking_next(&cursor->large, sort_key, name);
    }
    cursor->count--;
    size_t offset =
        cursor->small_offsets[cursor->descending ? cursor->first + cursor->count : cursor->first++];
    struct tree_key entry;
    if (!small_take(&(struct bytes){zset->small.data + offset, zset->small.size - offset}, &entry))
        return false;
    *sort_key = entry.score;
    *name = entry.name;
    return true;
}

static inline void probe_set(struct probe *probe, struct view *view, shm_ref record)
{
    if (!record)
        return;
    struct zset_key key_copy;
    const struct zset_key *key = view_fetch(view, record, sizeof key_copy, &key_copy);
    struct ranking copy;
    if (key->small_count > 0)
        probe_load(probe, key->body, MAX(key->small_size, SHM_GRANULE - SHM_STAMP_SIZE));
    else if (probe->member.data)
        ranking_probe(
            probe, view,
            view_fetch_at(view, key->body, offsetof(struct large_set, ranking), sizeof copy, &copy),
            probe->member);
}

static void probe_found_set(struct probe *probe, struct view *view)
{
    probe_set(probe, view, probe_last(probe)->record);
}

void key_probe(struct probe *probe, struct view *view, const struct root *root, struct bytes key,
               struct bytes member)
{
    probe->member = member;
    if (index_is_tiny(&root->zsets)) {
        probe_set(probe, view, probe_key(probe, view, &root->zsets, key));
        return;
    }
    probe_name(probe, &root->zsets, key);
    probe->then = probe_found_set;
}
