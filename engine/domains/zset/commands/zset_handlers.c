#include "engine/domains/zset/commands/zset_handlers.h"

#include "engine/core/domain.h"

const struct param zset_rest[1] = {{ZSET_ANY("argument")}};

hotshelf_status key_delete(struct call *call, struct bytes key)
{
    shm_ref record = index_find(call->view, &call->root->zsets, key);
    if (key_with_hole(&call->writer->state.heap, record))
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &key_deleted, &(struct key_named){key});
}

static hotshelf_status claim(struct call *call, struct bytes key, bool to_replace, shm_ref *record)
{
    *record = 0;
    if (union_uses(call->writer, key))
        return future_await(call);
    shm_ref found = index_find(call->view, &call->root->zsets, key);
    if (!found)
        return HOTSHELF_OK;
    if (((const struct zset_key *)view_peek(call->view, found))->expires_ms <= call->now_ms)
        return key_delete(call, key);
    *record = found;
    return !to_replace && key_with_hole(&call->writer->state.heap, found) ? future_await(call)
                                                                          : HOTSHELF_OK;
}

hotshelf_status key_claim(struct call *call, struct bytes key, bool to_replace)
{
    return claim(call, key, to_replace, &(shm_ref){0});
}

hotshelf_status key_claim_and_open(struct call *call, struct zset *zset)
{
    shm_ref record;
    hotshelf_status status = claim(call, call->request->args[KEY].text, false, &record);
    zset_open_at(zset, call->view, record, call->now_ms);
    return status;
}

static bool step_to_set(struct probe *probe, struct view *view)
{
    if (index_probe_step(&probe->index, view))
        return true;
    const struct zset_key *key = probe->index.record ? view_peek(view, probe->index.record) : NULL;
    if (key && key->small_count)
        view_ask(view, key->body, 0, key->small_size);
    if (!key || key->small_count || !probe->member.data)
        return false;
    ranking_probe(probe, view, &((const struct large_set *)view_peek(view, key->body))->ranking,
                  probe->member, probe->plan);
    return true;
}

void key_probe(struct probe *probe, struct view *view, const struct root *root, struct bytes key,
               struct bytes member, probe_plan *plan)
{
    index_probe_start(&probe->index, view, &root->zsets, key);
    probe->member = member;
    probe->plan = plan;
    probe->step = step_to_set;
}

void key_prefetch(struct probe *probe, struct view *view, const struct root *root)
{
    key_probe(probe, view, root, probe->request->args[KEY].text, (struct bytes){0}, NULL);
}

static const struct command *const commands[] = {
    &zset_add,
    &zset_incrby,
    &zset_rem,
    &zset_score_of,
    &zset_mscore,
    &zset_card,
    &zset_rank,
    &zset_revrank,
    &zset_count,
    &zset_range,
    &zset_revrange,
    &zset_rangebyscore,
    &zset_revrangebyscore,
    &zset_remrangebyrank,
    &zset_remrangebyscore,
    &zset_popmin,
    &zset_popmax,
    &zset_scan,
    &zset_unionstore,
    &key_del,
    &key_unlink,
    &key_exists,
    &key_type,
    &key_rename,
    &key_expire,
    &key_pexpire,
    &key_expireat,
    &key_pexpireat,
    &key_persist,
    &key_ttl,
    &key_pttl,
    &key_scan,
    &key_dbsize,
};

static const struct fact_type *const facts[] = {
    &zset_scored, &aside_scored, &zset_removed,    &zset_cut,      &key_deleted,
    &key_renamed, &key_timed,    &aside_installed, &aside_dropped,
};

static const struct task *const tasks[] = {&expiries_task, &holes_task, &unions_task};

const struct command_group zset_commands = {.name = "sorted-set", COMMANDS(commands)};

const struct domain zset_domain = {
    .commands = &zset_commands,
    FACTS(facts),
    .init = zset_init,
    .check = zset_check,
    TASKS(tasks),
    .saved = &zset_saved_form,
};
