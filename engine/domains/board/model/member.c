#include "engine/domains/board/model/member.h"

#include "engine/domains/board/model/window.h"

void member_find_period(struct member_ref *member, struct view *view, const struct board *board,
                        int64_t number)
{
    member->board = board;
    member->metrics = view_peek(view, board->schema.metrics);
    member->period_number = number;
    member->period_ref = period_find(view, board, number);
    member->period = member->period_ref ? view_peek(view, member->period_ref) : NULL;
}

void member_find(struct member_ref *member, struct view *view, const struct board *board,
                 int64_t number, struct bytes name)
{
    member_find_period(member, view, board, number);
    if (member->period)
        ranking_find(view, &member->period->standings.ranking, name, &member->ranked);
    else
        member->ranked = (struct ranking_member){.key.name = name};
}

static void load_rows(struct probe *probe, struct view *view)
{
    probe_load_list(probe, view, probe_last(probe)[-1].record); /* asked for before the member */
    if (probe->wants_rank)
        ranking_probe_rank(probe, view);
}

void member_probe(struct probe *probe, struct view *view, const struct board *board, shm_ref period,
                  struct bytes name)
{
    if (!period)
        return;
    shm_ref windows = 0;
    if (board->schema.windowed_count > 0)
        windows = *(const shm_ref *)view_fetch_at(view, period, offsetof(struct period, windows),
                                                  sizeof windows, &(shm_ref){0});
    if (windows) {
        struct packed_lists copy;
        const struct packed_lists *lists = view_fetch(view, windows, sizeof copy, &copy);
        probe_name(probe, &lists->index, name);
    }
    struct ranking copy;
    ranking_probe(
        probe, view,
        view_fetch_at(view, period, offsetof(struct period, standings.ranking), sizeof copy, &copy),
        name);
    if (windows)
        probe->then = load_rows;
}

void member_read_values_after(struct view *view, const struct member_ref *member, int64_t slid_ms,
                              struct metric_values *values)
{
    const struct schema *schema = &member->board->schema;
    struct member_metrics copy;
    metric_values_from(values, schema->metric_count, member->metrics,
                       member_stored_metrics(view, member, &copy));
    if (schema->windowed_count > 0)
        window_values(view, member_windows(member), schema->metric_count, member->metrics,
                      member->ranked.key.name, slid_ms, values);
}

void member_read_values(struct view *view, const struct member_ref *member,
                        struct metric_values *values)
{
    member_read_values_after(view, member, 0, values);
}

bool member_of_fact(struct state *state, const struct member_ref *hint, struct bytes of_board,
                    int64_t number, struct bytes name, struct member_ref *member)
{
    if (hint && hint->period) {
        *member = *hint;
        return true;
    }
    const struct board *board = board_named(state, of_board);
    if (board)
        member_find(member, &state->heap.latest, board, number, name);
    return board && member->period;
}
