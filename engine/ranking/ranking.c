#include "engine/ranking/ranking.h"

#include "engine/command/command.h"
#include "shm/containers/lazy_free.h"
#include "shm/containers/tree_queue.h"

struct member_record {
    int64_t key;
    uint64_t number;
};

static bool has_numbers(const struct tree *order)
{
    return order->ties == TREE_TIES_BY_NUMBER;
}

void ranking_init(struct ranking *ranking, enum tree_ties ties, size_t own_size)
{
    *ranking = (struct ranking){.order.ties = (uint8_t)ties};
    ranking->members.name_offset = (uint16_t)(ranking_own_offset(ranking) + own_size);
    ranking->order.tie_offset = has_numbers(&ranking->order)
                                    ? offsetof(struct member_record, number)
                                    : ranking->members.name_offset;
}

static inline struct tree_key key_of(struct view *view, const struct tree *order, shm_ref ref,
                                     struct bytes name)
{
    struct member_record copy;
    const struct member_record *record = view_fetch(view, ref, sizeof copy, &copy);
    return (struct tree_key){record->key, has_numbers(order) ? record->number : 0, name};
}

bool ranking_find(struct view *view, const struct ranking *ranking, struct bytes name,
                  struct ranking_member *member)
{
    member->record = index_find(view, &ranking->members, name);
    member->key = member->record ? key_of(view, &ranking->order, member->record, name)
                                 : (struct tree_key){.name = name};
    return member->record != 0;
}

struct tree_key ranking_peek_key(struct view *view, const struct ranking *ranking, shm_ref record)
{
    return key_of(view, &ranking->order, record,
                  text_at(view_peek(view, record), ranking->members.name_offset));
}

struct ranking_member ranking_member_at(struct heap *heap, const struct ranking *ranking,
                                        shm_ref record)
{
    return (struct ranking_member){record, ranking_peek_key(&heap->latest, ranking, record)};
}

void ranking_put(struct heap *heap, struct ranking *ranking, struct ranking_member *member,
                 const struct tree_key *key)
{
    tree_prepare_moves(heap);
    bool is_new = !member->record;
    struct member_record *record =
        is_new ? text_alloc(heap, ranking->members.name_offset, key->name, &member->record)
               : heap_edit(heap, member->record);
    record->key = key->score;
    if (has_numbers(&ranking->order))
        record->number = key->number;
    if (is_new)
        index_insert(heap, &ranking->members, key->name, member->record);
    tree_move(heap, &ranking->order, is_new ? NULL : &member->key, key, member->record);
    member->key = *key;
}

void ranking_remove(struct heap *heap, struct ranking *ranking, const struct ranking_member *member)
{
    tree_remove(heap, &ranking->order, &member->key, member->record);
    index_remove(heap, &ranking->members, member->key.name, member->record);
    heap_free(heap, member->record);
}

void ranking_free_lazily(struct heap *heap, const struct ranking *ranking)
{
    lazy_free_tree(heap, &ranking->order, NULL);
    lazy_free_index(heap, &ranking->members, heap_free);
}

void ranking_open(struct ranking_cursor *cursor, struct view *view, const struct ranking *ranking,
                  const struct tree *order, uint32_t first, uint32_t count, bool descending)
{
    cursor->view = view;
    cursor->order = order;
    cursor->name_offset = ranking->members.name_offset;
    cursor->first = first;
    cursor->count = count;
    cursor->descending = descending;
    cursor->next = cursor->end = cursor->run;
}

void ranking_read_run(struct ranking_cursor *cursor)
{
    uint32_t size = MIN(cursor->count, RANKING_RUN);
    cursor->count -= size;
    uint32_t first = cursor->descending ? cursor->first + cursor->count : cursor->first;
    cursor->first += cursor->descending ? 0 : size;
    struct tree_entry *run = cursor->run;
    size = tree_range(cursor->view, cursor->order, first, size, run);
    cursor->next = run;
    cursor->end = run + size;
    for (uint32_t i = 0; cursor->descending && i < size / 2; i++) {
        struct tree_entry entry = run[i];
        run[i] = run[size - 1 - i];
        run[size - 1 - i] = entry;
    }
    for (size_t i = 0; i < size; i++)
        view_load(cursor->view, run[i].item, cursor->name_offset);
}

void ranking_probe_rank(struct probe *probe, struct view *view)
{
    const struct name_lookup *member = probe_last(probe);
    struct rank_lookup *rank = &probe->lookups.rank;
    if (!member->record || !rank->tree.root)
        return;
    rank->key = key_of(view, &rank->tree, member->record, member->name);
    rank->item = member->record;
}

void ranking_probe(struct probe *probe, struct view *view, const struct ranking *ranking,
                   struct bytes member)
{
    probe_name(probe, &ranking->members, member);
    if (probe->wants_rank) {
        tree_ask(&probe->lookups.rank, view, &ranking->order);
        probe->then = ranking_probe_rank;
    }
}

shm_ref ranking_defrag_member(struct defrag_walk *walk, const struct ranking *ranking,
                              const shm_ref *link)
{
    shm_ref old = defrag_move(walk, link);
    if (old) {
        struct tree_key key = ranking_member_at(walk->heap, ranking, *link).key;
        tree_replace(walk->heap, &ranking->order, &key, old, *link);
        walk->work += DEFRAG_MOVE_WORK;
    }
    return old;
}

static void defrag_member(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    ranking_defrag_member(walk, context, link);
}

void ranking_defrag(struct defrag_walk *walk, const struct ranking *ranking)
{
    tree_defrag(walk, &ranking->order);
    index_defrag(walk, &ranking->members, defrag_member, (void *)ranking);
}

static void check_member(struct audit *audit, shm_ref ref, void *context)
{
    const struct ranking *ranking = context;
    if (!text_claim(audit, ref, ranking->members.name_offset))
        return;
    struct view *view = &audit->heap->latest;
    struct tree_key key = ranking_member_at(audit->heap, ranking, ref).key;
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
