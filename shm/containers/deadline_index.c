#include "shm/containers/deadline_index.h"

void alarms_init(struct alarms *alarms, size_t name_offset)
{
    alarms->tree = (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = (uint16_t)name_offset};
}

void alarms_init_unordered(struct alarms *alarms)
{
    alarms->tree = (struct tree){.ties = TREE_TIES_BY_ITEM};
}

static struct tree_key key_of(const struct heap *heap, const struct alarms *alarms,
                              struct alarm alarm)
{
    if (alarms->tree.ties == TREE_TIES_BY_ITEM)
        return (struct tree_key){alarm.time, alarm.record};
    return (struct tree_key){.score = alarm.time,
                             .name =
                                 text_at(heap_peek(heap, alarm.record), alarms->tree.tie_offset)};
}

void alarms_move(struct heap *heap, struct alarms *alarms, shm_ref record, int64_t from, int64_t to)
{
    if (from == to)
        return;
    struct tree_key key = key_of(heap, alarms, (struct alarm){from, record});
    if (from != ALARM_NEVER)
        tree_remove(heap, &alarms->tree, &key, record);
    key.score = to;
    if (to != ALARM_NEVER)
        tree_insert(heap, &alarms->tree, &key, record);
}

struct alarm alarms_at(struct view *view, const struct alarms *alarms, uint32_t rank)
{
    struct tree_entry entry = {ALARM_NEVER, 0};
    tree_range(view, &alarms->tree, rank, 1, &entry);
    return (struct alarm){entry.score, entry.item};
}

void alarms_check_record(struct audit *audit, const struct alarms *alarms, struct alarm alarm)
{
    struct view *view = &audit->heap->latest;
    struct tree_key key = key_of(audit->heap, alarms, alarm);
    struct alarm filed = alarms_at(view, alarms, tree_rank(view, &alarms->tree, &key, 0));
    audit_that(audit, filed.time == alarm.time && filed.record == alarm.record,
               "a record's alarm is not set");
}

void alarms_check(struct audit *audit, const struct alarms *alarms, uint32_t records)
{
    tree_check(audit, &alarms->tree);
    audit_that(audit, alarms->tree.count == records, "an alarm has no record");
}
