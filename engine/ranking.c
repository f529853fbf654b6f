#include "engine/ranking.h"

/* A member's record is its key, its tie number if the ranking has them, and its name. */
struct member_record {
    int64_t key;
    uint64_t number;
};

static bool has_numbers(const struct ranking *ranking)
{
    return ranking->order.ties == TREE_TIES_BY_NUMBER;
}

void ranking_init(struct ranking *ranking, enum tree_ties ties)
{
    uint16_t tie_offset = offsetof(struct member_record, number);
    *ranking = (struct ranking){
        .members.name_offset =
            ties == TREE_TIES_BY_NUMBER ? sizeof(struct member_record) : tie_offset,
        .order = {.ties = (uint8_t)ties, .tie_offset = tie_offset},
    };
}

static struct tree_key key_of(struct view *view, const struct ranking *ranking, shm_ref ref,
                              struct bytes name)
{
    struct member_record copy;
    const struct member_record *record = view_fetch(view, ref, sizeof copy, &copy);
    return (struct tree_key){record->key, has_numbers(ranking) ? record->number : 0, name};
}

bool ranking_find(struct view *view, const struct ranking *ranking, struct bytes name,
                  struct ranking_member *member)
{
    member->record = index_find(view, &ranking->members, name);
    if (member->record)
        member->key = key_of(view, ranking, member->record, name);
    return member->record != 0;
}

uint32_t ranking_rank(struct view *view, const struct ranking *ranking,
                      const struct ranking_member *member)
{
    return tree_rank(view, &ranking->order, &member->key, member->record);
}

void ranking_put(struct heap *heap, struct ranking *ranking, const struct tree_key *key)
{
    struct ranking_member member;
    struct member_record *record;
    if (ranking_find(&heap->latest, ranking, key->name, &member)) {
        tree_remove(heap, &ranking->order, &member.key, member.record);
        record = heap_edit(heap, member.record);
    } else {
        record = text_alloc(heap, ranking->members.name_offset, key->name, &member.record);
        index_insert(heap, &ranking->members, key->name, member.record);
    }
    record->key = key->score;
    if (has_numbers(ranking))
        record->number = key->number;
    tree_insert(heap, &ranking->order, key, member.record);
}

void ranking_open(struct ranking_cursor *cursor, struct view *view, const struct ranking *ranking,
                  uint32_t first, uint32_t count, bool descending)
{
    cursor->view = view;
    cursor->ranking = ranking;
    cursor->first = descending ? ranking->order.count - first - count : first;
    cursor->count = count;
    cursor->descending = descending;
    cursor->run_size = cursor->run_used = 0;
}

static void read_run(struct ranking_cursor *cursor)
{
    uint32_t size = MIN(cursor->count, RANKING_RUN);
    cursor->count -= size;
    uint32_t first = cursor->descending ? cursor->first + cursor->count : cursor->first;
    cursor->first += cursor->descending ? 0 : size;
    cursor->run_size = tree_range(cursor->view, &cursor->ranking->order, first, size, cursor->run);
    cursor->run_used = 0;
    for (size_t i = 0; i < cursor->run_size; i++)
        view_prefetch(cursor->view, cursor->run[i].item, cursor->ranking->members.name_offset + 16);
}

bool ranking_next(struct ranking_cursor *cursor, int64_t *key, struct bytes *name)
{
    if (cursor->run_used == cursor->run_size)
        read_run(cursor);
    if (cursor->run_size == 0)
        return false;
    uint32_t used = cursor->run_used++;
    struct tree_entry entry = cursor->run[cursor->descending ? cursor->run_size - 1 - used : used];
    *key = entry.score;
    *name = text_fetch_name(cursor->view, entry.item, cursor->ranking->members.name_offset,
                            &cursor->name);
    return true;
}

static bool step_to_leaves(struct probe *probe, struct view *view)
{
    bool more = tree_probe_step(&probe->from, view);
    return tree_probe_step(&probe->to, view) || more;
}

static bool step_to_record(struct probe *probe, struct view *view)
{
    if (index_probe_step(&probe->index, view))
        return true;
    const struct tree *order = &probe->ranking->order;
    shm_ref record = probe->index.record;
    probe->from.level = probe->to.level = 0;
    if (record)
        tree_probe_start(&probe->from, order, key_of(view, probe->ranking, record, probe->member));
    if (probe->aim) {
        int64_t key = probe->aim(probe, record ? &probe->from.key.score : NULL);
        tree_probe_start(&probe->to, order, (struct tree_key){key, UINT64_MAX, probe->member});
    }
    probe->step = step_to_leaves;
    return step_to_leaves(probe, view);
}

void ranking_probe(struct probe *probe, struct view *view, const struct ranking *ranking,
                   struct bytes member,
                   int64_t (*aim)(const struct probe *probe, const int64_t *key))
{
    probe->ranking = ranking;
    probe->member = member;
    probe->aim = aim;
    probe->step = step_to_record;
    index_probe_start(&probe->index, view, &ranking->members, member);
}

static void check_member(struct audit *audit, shm_ref ref, void *context)
{
    const struct ranking *ranking = context;
    const void *record = text_claim(audit, ref, ranking->members.name_offset);
    if (!record)
        return;
    struct view *view = &audit->heap->latest;
    struct tree_key key = key_of(view, ranking, ref, text_at(record, ranking->members.name_offset));
    struct tree_entry entry = {0};
    tree_range(view, &ranking->order, tree_rank(view, &ranking->order, &key, 0), 1, &entry);
    audit_that(audit, entry.item == ref && entry.score == key.score,
               "a member is not where its score puts it");
}

void ranking_check(struct audit *audit, const struct ranking *ranking)
{
    tree_check(audit, &ranking->order);
    index_check(audit, &ranking->members, check_member, (void *)ranking);
    audit_that(audit, ranking->members.count == ranking->order.count,
               "a ranking's index and tree differ in size");
}
