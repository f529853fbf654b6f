#include "engine/domains/board/model/standings.h"

#include "shm/containers/lazy_free.h"
#include "shm/containers/tree_queue.h"

void standings_init(struct standings *standings, enum tree_ties ties, size_t slot_count)
{
    ranking_init(&standings->ranking, ties, MEMBER_METRICS_SIZE(slot_count));
    standings->ranking.members.usual_size = standings->ranking.members.name_offset;
    standings->groups = (struct index){.name_offset = sizeof(struct group)};
    standings->groups_by_name =
        (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = sizeof(struct group)};
}

static size_t extra_offset(const struct ranking *ranking, size_t name_size)
{
    return round_up(ranking->members.name_offset + TEXT_PREFIX + name_size, sizeof(int64_t));
}

__attribute__((noinline)) static const struct member_metrics *
gather_extra(struct view *view, const struct ranking *ranking, shm_ref record,
             const struct member_metrics *stored, struct member_metrics *copy)
{
    size_t width = standings_width(ranking);
    size_t size = MIN(stored->extra, SLOTS_MAX - width) * sizeof(int64_t);
    memmove(copy, stored, MEMBER_METRICS_SIZE(width));
    const uint16_t *name_size =
        view_fetch_at(view, record, ranking->members.name_offset, TEXT_PREFIX, &(uint16_t){0});
    int64_t *rest = copy->slots + width;
    memmove(rest, view_fetch_at(view, record, extra_offset(ranking, *name_size), size, rest), size);
    return copy;
}

const struct member_metrics *standings_metrics(struct view *view, const struct ranking *ranking,
                                               shm_ref record, struct member_metrics *copy)
{
    size_t offset = ranking_own_offset(ranking);
    const struct member_metrics *stored =
        view_fetch_at(view, record, offset, ranking->members.name_offset - offset, copy);
    return stored->extra ? gather_extra(view, ranking, record, stored, copy) : stored;
}

struct bytes standings_group_name(struct view *view, shm_ref group, struct name_copy *copy)
{
    return group ? text_fetch_name(view, group, sizeof(struct group), copy) : (struct bytes){0};
}

static const struct member_metrics *peek_metrics(const struct heap *heap,
                                                 const struct ranking *ranking, shm_ref record)
{
    return (const void *)((const char *)heap_peek(heap, record) + ranking_own_offset(ranking));
}

static shm_ref group_of(struct heap *heap, const struct standings *standings, shm_ref record)
{
    return record ? peek_metrics(heap, &standings->ranking, record)->group : 0;
}

static const struct tree *order_of(const struct heap *heap, shm_ref group)
{
    return &((const struct group *)heap_peek(heap, group))->order;
}

static struct tree *edit_order(struct heap *heap, shm_ref group)
{
    return &((struct group *)heap_edit(heap, group))->order;
}

static shm_ref find_or_add_group(struct heap *heap, struct standings *standings, struct bytes name)
{
    shm_ref ref = index_find(&heap->latest, &standings->groups, name);
    if (!ref) {
        const struct tree *order = &standings->ranking.order;
        struct group *group = text_alloc(heap, sizeof *group, name, &ref);
        group->order = (struct tree){.ties = order->ties, .tie_offset = order->tie_offset};
        index_insert(heap, &standings->groups, name, ref);
        tree_insert(heap, &standings->groups_by_name, &(struct tree_key){.name = name}, ref);
    }
    return ref;
}

static void leave_group(struct heap *heap, struct standings *standings, shm_ref group,
                        const struct ranking_member *member)
{
    struct tree *order = edit_order(heap, group);
    tree_remove(heap, order, &member->key, member->record);
    if (order->count == 0) {
        struct bytes name = standings_peek_group_name(&heap->latest, group);
        tree_remove(heap, &standings->groups_by_name, &(struct tree_key){.name = name}, group);
        index_remove(heap, &standings->groups, name, group);
        heap_free(heap, group);
    }
}

struct member_metrics *standings_put(struct heap *heap, struct standings *standings,
                                     struct ranking_member *member, const struct tree_key *key,
                                     struct bytes group)
{
    shm_ref from = group_of(heap, standings, member->record);
    shm_ref to = group.data ? find_or_add_group(heap, standings, group) : from;
    bool moves =
        !member->record || key->score != member->key.score || key->number != member->key.number;
    struct tree_key before = member->key;
    if (from && to != from)
        leave_group(heap, standings, from, member);
    if (moves)
        ranking_put(heap, &standings->ranking, member, key);
    else
        tree_prepare_moves(heap);
    if (to && (moves || to != from))
        tree_move(heap, edit_order(heap, to), to == from ? &before : NULL, key, member->record);
    char *record = heap_edit(heap, member->record);
    struct member_metrics *stored =
        (struct member_metrics *)(record + ranking_own_offset(&standings->ranking));
    stored->group = to;
    return stored;
}

/* Returns the record for writing, with room for `size` bytes. */
static char *make_room(struct heap *heap, struct standings *standings,
                       struct ranking_member *member, size_t size)
{
    shm_ref old = member->record;
    if (size <= heap_capacity(heap, old))
        return heap_edit(heap, old);
    heap_settle(heap); /* queued moves refer to the record */
    char *record = heap_resize(heap, &member->record, size);
    index_replace(heap, &standings->ranking.members, member->key.name, old, member->record);
    tree_replace(heap, &standings->ranking.order, &member->key, old, member->record);
    shm_ref group = group_of(heap, standings, member->record);
    if (group)
        tree_replace(heap, order_of(heap, group), &member->key, old, member->record);
    return record;
}

void standings_store(struct heap *heap, struct standings *standings, struct ranking_member *member,
                     const struct member_metrics *from, size_t count)
{
    const struct ranking *ranking = &standings->ranking;
    size_t before_name = MIN(count, standings_width(ranking));
    size_t extra_size = (count - before_name) * sizeof(int64_t);
    size_t offset = extra_offset(ranking, member->key.name.size);
    char *record = make_room(heap, standings, member, extra_size ? offset + extra_size : 0);
    struct member_metrics *stored = (struct member_metrics *)(record + ranking_own_offset(ranking));
    stored->recorded = from->recorded;
    stored->extra = (uint16_t)(count - before_name);
    memcpy(stored->slots, from->slots, before_name * sizeof(int64_t));
    if (extra_size)
        memcpy(record + offset, from->slots + before_name, extra_size);
}

void standings_put_whole(struct heap *heap, struct standings *standings, const struct tree_key *key,
                         struct bytes group, const struct member_metrics *from, size_t count)
{
    struct ranking_member member;
    ranking_find(&heap->latest, &standings->ranking, key->name, &member);
    standings_put(heap, standings, &member, key, group);
    standings_store(heap, standings, &member, from, count);
}

void standings_remove(struct heap *heap, struct standings *standings,
                      const struct ranking_member *member)
{
    shm_ref group = group_of(heap, standings, member->record);
    if (group)
        leave_group(heap, standings, group, member);
    ranking_remove(heap, &standings->ranking, member);
}

bool standings_remove_named(struct heap *heap, struct standings *standings, struct bytes name)
{
    struct ranking_member member;
    bool is_there = standings->ranking.order.count > 0 &&
                    ranking_find(&heap->latest, &standings->ranking, name, &member);
    if (is_there)
        standings_remove(heap, standings, &member);
    return is_there;
}

static void dispose_of_group(struct heap *heap, shm_ref group)
{
    lazy_free_tree(heap, order_of(heap, group), NULL);
    heap_free(heap, group);
}

void standings_free_lazily(struct heap *heap, struct standings *standings)
{
    lazy_free_tree(heap, &standings->groups_by_name, NULL);
    lazy_free_index(heap, &standings->groups, dispose_of_group);
    ranking_free_lazily(heap, &standings->ranking);
    standings_init(standings, standings->ranking.order.ties, standings_width(&standings->ranking));
}

static void ask_rank_in_group(struct probe *probe, struct view *view)
{
    shm_ref record = probe_last(probe)->record;
    if (!record)
        return;
    struct rank_lookup *rank = &probe->lookups.rank;
    size_t offset = ranking_own_offset(&(struct ranking){.order = rank->tree}) +
                    offsetof(struct member_metrics, group);
    shm_ref group =
        *(const shm_ref *)view_fetch_at(view, record, offset, sizeof group, &(shm_ref){0});
    if (!group)
        return;
    struct group copy;
    tree_ask(rank, view,
             &((const struct group *)view_fetch(view, group, sizeof copy, &copy))->order);
    ranking_probe_rank(probe, view);
}

void standings_probe_in_group(struct probe *probe)
{
    probe->then = ask_rank_in_group;
}

static void defrag_member(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct standings *standings = context;
    struct heap *heap = walk->heap;
    shm_ref old = ranking_defrag_member(walk, &standings->ranking, link);
    shm_ref group = old ? group_of(heap, standings, *link) : 0;
    if (group) {
        struct tree_key key = ranking_member_at(heap, &standings->ranking, *link).key;
        tree_replace(heap, order_of(heap, group), &key, old, *link);
    }
}

static void defrag_group(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct standings *standings = context;
    struct heap *heap = walk->heap;
    shm_ref old = defrag_move_shared(walk, link, order_of(heap, *link)->count);
    if (old) {
        struct tree_key key = {.name = standings_peek_group_name(&heap->latest, *link)};
        tree_replace(heap, &standings->groups_by_name, &key, old, *link);
        struct tree_entry entry;
        for (uint32_t rank = 0; tree_range(&heap->latest, order_of(heap, *link), rank, 1, &entry);
             rank++)
            defrag_set(walk, &peek_metrics(heap, &standings->ranking, entry.item)->group, *link);
    }
    tree_defrag(walk, order_of(heap, *link));
}

void standings_defrag(struct defrag_walk *walk, const struct standings *standings)
{
    tree_defrag(walk, &standings->ranking.order);
    tree_defrag(walk, &standings->groups_by_name);
    index_defrag(walk, &standings->groups, defrag_group, (void *)standings);
    index_defrag(walk, &standings->ranking.members, defrag_member, (void *)standings);
}

struct groups_check {
    const struct standings *standings;
    int64_t unplaced; /* members that name a group, less those found in one */
};

static void count_grouped(struct audit *audit, struct groups_check *check)
{
    const struct tree *order = &check->standings->ranking.order;
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(&audit->heap->latest, order, rank, 1, &entry); rank++)
        check->unplaced += group_of(audit->heap, check->standings, entry.item) != 0;
}

static void check_group(struct audit *audit, shm_ref ref, void *context)
{
    struct groups_check *check = context;
    const struct group *group = text_claim(audit, ref, sizeof *group);
    if (!group || !audit_that(audit, group->order.count > 0, "a group is empty"))
        return;
    tree_check(audit, &group->order);
    struct heap *heap = audit->heap;
    const struct tree *by_name = &check->standings->groups_by_name;
    struct tree_key key = {.name = text_at(group, sizeof *group)};
    struct tree_entry entry = {0};
    tree_range(&heap->latest, by_name, tree_rank(&heap->latest, by_name, &key, 0), 1, &entry);
    audit_that(audit, entry.item == ref, "a group is not listed by its name");
    for (uint32_t rank = 0;
         !audit->fault && tree_range(&heap->latest, &group->order, rank, 1, &entry); rank++)
        audit_that(audit,
                   group_of(heap, check->standings, entry.item) == ref &&
                       ranking_member_at(heap, &check->standings->ranking, entry.item).key.score ==
                           entry.score,
                   "a group disagrees with a member's record");
    check->unplaced -= group->order.count;
}

void standings_check(struct audit *audit, const struct standings *standings)
{
    ranking_check(audit, &standings->ranking);
    tree_check(audit, &standings->groups_by_name);
    audit_that(audit, standings->groups_by_name.count == standings->groups.count,
               "a group that is listed does not exist");
    if (audit->fault)
        return;
    struct groups_check check = {standings};
    count_grouped(audit, &check);
    index_check(audit, &standings->groups, check_group, &check);
    audit_that(audit, check.unplaced == 0, "a member is missing from its group");
}
