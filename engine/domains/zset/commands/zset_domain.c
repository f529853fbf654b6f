/* Sorted sets as the engine sees them: every command, fact and task. */
#include "engine/core/domain.h"
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/domains/zset/model/staging_facts.h"
#include "engine/domains/zset/model/zset_check.h"
#include "engine/domains/zset/model/zset_checkpoint.h"
#include "engine/domains/zset/model/zset_memory.h"
#include "engine/domains/zset/sharding/zset_move.h"
#include "engine/domains/zset/tasks/key_expiry.h"
#include "engine/domains/zset/tasks/range_delete.h"
#include "engine/domains/zset/tasks/set_store.h"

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
    &zset_union,
    &zset_inter,
    &zset_interstore,
    &zset_intercard,
    &zset_diff,
    &zset_diffstore,
    &zset_rangestore,
    &zset_randmember,
    &zset_mpop,
    &zset_bzpopmin,
    &zset_bzpopmax,
    &zset_bzmpop,
    &zset_rangebylex,
    &zset_revrangebylex,
    &zset_lexcount,
    &zset_remrangebylex,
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
    &key_keys,
    &key_expiretime,
    &key_pexpiretime,
    &key_flushdb,
    &key_flushall,
};

static const struct fact_type *const facts[] = {
    &zset_scored,         &staging_set_scored, &zset_removed,       &zset_range_deleted,
    &key_deleted,         &key_renamed,        &key_expiry_set,     &staging_set_installed,
    &staging_set_dropped, &staging_set_merged, &staging_set_picked, &staging_set_filled,
    &keys_flushed,
};

static const struct task *const tasks[] = {&key_expiry_task, &range_delete_task, &set_store_task};

const struct command_group zset_commands = {.name = "sorted-set", COMMANDS(commands)};

const struct domain zset_domain = {
    FACTS(facts),
    .init = zset_init,
    .check = zset_check,
    TASKS(tasks),
    .saved = &zset_saved_form,
    .defrag = zset_defrag,
    .sharded = &zset_sharded_form,
};
