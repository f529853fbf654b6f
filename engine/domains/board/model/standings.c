#include "engine/domains/board/model/standings.h"

#include "shm/containers/lazy_free.h"
#include "shm/containers/tree_queue.h"

static size_t metrics_size(const struct ranking *ranking)
{
    return ranking->members.name_offset - ranking_own_offset(ranking);
}

void standings_init(struct standings *standings, enum tree_ties ties, size_t value_count)
{
    ranking_init(&standings->ranking, ties, MEMBER_METRICS_SIZE(value_count));
    standings->ranking.members.usual_size = standings->ranking.members.name_offset;
    standings->groups = (struct index){.name_offset = sizeof(struct group)};
}

const struct member_metrics *standings_metrics(struct view *view, const struct ranking *ranking,
                                               shm_ref record, struct member_metrics *copy)
{
    return view_fetch_at(view, record, ranking_own_offset(ranking), metrics_size(ranking), copy);
}

struct bytes standings_group_name(struct view *view, shm_ref group, struct name_copy *copy)
{
    return group ? text_fetch_name(view, group, sizeof(struct group), copy) : (struct bytes){0};
}

static shm_ref group_of(struct heap *heap, const struct standings *standings, shm_ref record)
{
    return record ? standings_metrics(&heap->latest, &standings->ranking, record, NULL)->group : 0;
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
    }
    return ref;
}

static void leave_group(struct heap *heap, struct standings *standings, shm_ref group,
                        const struct ranking_member *member)
{
    struct tree *order = edit_order(heap, group);
    tree_remove(heap, order, &member->key, member->record);
    if (order->count == 0) {
        index_remove(heap, &standings->groups, standings_peek_group_name(&heap->latest, group),
                     group);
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

void standings_remove(struct heap *heap, struct standings *standings,
                      const struct ranking_member *member)
{
    shm_ref group = group_of(heap, standings, member->record);
    if (group)
        leave_group(heap, standings, group, member);
    ranking_remove(heap, &standings->ranking, member);
}

void standings_mirror(struct heap *heap, struct standings *copy, const struct standings *original,
                      const struct ranking_member *member, int64_t score)
{
    struct view *view = &heap->latest;
    const struct member_metrics *from =
        standings_metrics(view, &original->ranking, member->record, NULL);
    struct tree_key key = {score, member->key.number, member->key.name};
    struct ranking_member reranked_copy;
    ranking_find(view, &copy->ranking, key.name, &reranked_copy);
    struct member_metrics *to = standings_put(heap, copy, &reranked_copy, &key,
                                              standings_peek_group_name(view, from->group));
    shm_ref group = to->group;
    memcpy(to, from, metrics_size(&copy->ranking));
    to->group = group;
}

static void dispose_of_group(struct heap *heap, shm_ref group)
{
    lazy_free_tree(heap, &((const struct group *)heap_peek(heap, group))->order, NULL);
    heap_free(heap, group);
}

void standings_free_lazily(struct heap *heap, struct standings *standings)
{
    lazy_free_index(heap, &standings->groups, dispose_of_group);
    ranking_free_lazily(heap, &standings->ranking);
    standings_init(standings, standings->ranking.order.ties,
                   (metrics_size(&standings->ranking) - MEMBER_METRICS_SIZE(0)) / sizeof(int64_t));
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
    struct tree_entry entry;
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
    if (audit->fault)
        return;
    struct groups_check check = {standings};
    count_grouped(audit, &check);
    index_check(audit, &standings->groups, check_group, &check);
    audit_that(audit, check.unplaced == 0, "a member is missing from its group");
}
