/* Leaderboards as the engine sees them: every command, fact and task. */
#include "engine/core/domain.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/board_rows.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/member_facts.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/staging.h"
#include "engine/domains/board/sharding/arrival_facts.h"
#include "engine/domains/board/sharding/board_move.h"
#include "engine/domains/board/storage/board_check.h"
#include "engine/domains/board/storage/board_checkpoint.h"
#include "engine/domains/board/storage/board_memory.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/carry_task.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/idle_expiry.h"
#include "engine/domains/board/tasks/null_score_task.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/shadow_task.h"
#include "engine/domains/board/tasks/window_expiry.h"

static const struct command *const commands[] = {
    &board_define, &board_record,     &board_set,        &board_remove,  &board_top,
    &board_rank,   &board_around,     &board_among,      &board_history, &board_groups,
    &board_freeze, &board_thaw,       &board_ban,        &board_unban,   &board_stage_begin,
    &board_stage,  &board_stage_swap, &board_stage_drop, &board_drop,    &board_info,
    &board_list,   &board_skip,       &board_names,      &board_periods,
};

static const struct fact_type *const facts[] = {
    &member_scored, &member_removed,   &producer_advanced,  &shadow_copied,
    &board_defined, &board_tuned,      &board_dropped,      &period_opened,
    &period_begun,  &period_closed,    &period_forgotten,   &period_amended,
    &rerank_begun,  &shadow_aborted,   &freeze_changed,     &frozen_row_added,
    &freeze_begun,  &period_frozen,    &null_upgrade_done,  &producer_forgotten,
    &ban_changed,   &member_carried,   &uncarried_changed,  &carry_forgotten,
    &staging_begun, &staging_advanced, &staging_swapped,    &staging_dropped,
    &period_sent,   &member_arrived,   &window_row_arrived, &frozen_arrived,
};

static const struct task *const tasks[] = {
    &period_rollover_task, &window_expiry_task, &shadow_task,         &carry_task, &null_score_task,
    &producer_expiry_task, &carry_expiry_task,  &staging_expiry_task, &drop_task,
};

const struct command_group board_commands = {
    .name = "board", COMMANDS(commands), .find_rows = board_find_rows};

const struct domain board_domain = {
    FACTS(facts),
    .init = board_init,
    .check = board_check,
    TASKS(tasks),
    .saved = &board_saved_form,
    .private_size = sizeof(struct board_private),
    .defrag = board_defrag,
    .promise = board_promise,
    .sharded = &board_sharded_form,
    .erase_user = board_erase_user,
};
