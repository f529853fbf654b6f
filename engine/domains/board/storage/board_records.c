#include "engine/domains/board/storage/board_records.h"

struct board_defined board_describe(struct view *view, const struct board *board,
                                    struct metric_names *names)
{
    struct board_defined fact = {.board = board_name(board),
                                 .order = board->order,
                                 .ties = board->ties,
                                 .scale = board->scale,
                                 .settings = settings_describe(view, &board->settings),
                                 .unit = board->unit,
                                 .span = board->span,
                                 .closed_through = board->closed_through,
                                 .forgotten_through = board->forgotten_through,
                                 .has_null_scores = board->null_upgrade ? UNSET : 1,
                                 .shift_ms = board->shift_ms};
    schema_describe(view, &board->schema, names, &fact.schema);
    return fact;
}

struct period_frozen frozen_describe(struct view *view, const struct board *board,
                                     struct metric_names *names)
{
    const struct frozen *frozen = view_peek(view, board->frozen);
    struct bytes metrics =
        frozen->schema.metrics ? schema_names(view, &frozen->schema, names) : (struct bytes){0};
    return (struct period_frozen){
        board_name(board), metrics,       frozen->period, frozen->order,
        frozen->ties,      frozen->scale, frozen->unit,   frozen->is_nullable};
}

struct freeze_changed frozen_describe_rows(struct view *view, const struct board *board,
                                           struct metric_names *names)
{
    const struct frozen *frozen = view_peek(view, board->frozen);
    return (struct freeze_changed){board_name(board), .frozen = true,
                                   .metrics = frozen_describe(view, board, names).metrics,
                                   .period = frozen->rows_period, .unit = frozen->unit};
}

struct staging_begun staging_describe(struct view *view, const struct board *board)
{
    const struct staging *staging = staging_of(view, board);
    return (struct staging_begun){board_name(board),
                                  staging_name(staging),
                                  text_peek_in(view, staging->period.scoring.text),
                                  staging->target,
                                  staging->period.ends_ms,
                                  staging->amends};
}

struct staging_advanced staging_describe_progress(struct view *view, const struct board *board)
{
    return (struct staging_advanced){board_name(board), staging_of(view, board)->rows,
                                     board->deadlines[BOARD_TASK_STAGING]};
}

void member_describe(struct view *view, const struct standings *standings, shm_ref ref,
                     struct saved_member *record)
{
    const struct ranking *ranking = &standings->ranking;
    struct tree_key key = ranking_peek_key(view, ranking, ref);
    struct member_metrics copy;
    const struct member_metrics *stored = standings_metrics(view, ranking, ref, &copy);
    record->member = key.name;
    record->group = standings_peek_group_name(view, stored->group);
    record->key = key.score;
    record->tie = (int64_t)key.number;
    record->recorded = stored->recorded;
    record->slots[0].given = record->slots[1].given = 0;
    for (size_t slot = 0; slot < standings_width(ranking) + stored->extra; slot++)
        if (stored->slots[slot])
            fact_numbers_set(&record->slots[slot / FACT_NUMBERS_MAX], slot % FACT_NUMBERS_MAX,
                             stored->slots[slot]);
}

struct saved_window_row window_row_describe(const struct window_row *row)
{
    size_t width = window_row_width(row);
    struct saved_window_row record = {uint48_value(row->end_ms), {(1U << width) - 1}};
    memcpy(record.sums.each, row->sums, width * sizeof *row->sums);
    return record;
}
