#include "engine/domains/board/commands/member_write.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/carry_task.h"
#include "engine/domains/board/tasks/member_change.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/window_expiry.h"

/* The working state of a write, from which its fact is built. */
struct change {
    const struct member_write *write;
    const struct request *request;
    struct refusal *refusal;
    int64_t now_ms, window_clock_ms;
    struct member_ref member;
    const struct member_metrics *stored; /* for a member that enters the period, what it carries */
    uint32_t named;                      /* a bit for each metric in the request */
    struct metric_values values;
    struct window_sums sums;
    struct member_scored fact;
    struct member_metrics stored_copy;
    struct member_carried carried;
};

static hotshelf_status refuse_overflow(struct change *change, const char *what)
{
    return refusal_set(change->refusal, HOTSHELF_OVERFLOW,
                       "%s of member %s would not fit in 64 bits at SCALE %d", what,
                       QUOTE(change->fact.member), change->member.board->scale);
}

static hotshelf_status fold_windowed(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->member.metrics[position];
    if (change->write->overwrites)
        return refusal_set(change->refusal, HOTSHELF_INVALID,
                           "metric %s has a window, so it cannot be set",
                           QUOTE(metric_name(metric)));
    int64_t end_ms = change->sums.ends_ms[metric->slot];
    if (end_ms <= change->window_clock_ms)
        return HOTSHELF_OK;
    int128 total = change->sums.totals[metric->slot] += value;
    int64_t *in_step = &change->sums.in_step[metric->slot];
    if (total != saturate(total) || __builtin_add_overflow(*in_step, value, in_step))
        return refuse_overflow(change, QUOTE(metric_name(metric)));
    change->values.each[position] = (int64_t)total;
    change->fact.at_ms = change->write->at_ms;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = *in_step;
    if (change->member.board->schema.is_zoned)
        fact_numbers_set(&change->fact.times_ms, (int)position, end_ms);
    return HOTSHELF_OK;
}

static hotshelf_status take_value(struct change *change, size_t position, int64_t value)
{
    change->values.recorded |= 1U << position;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = change->values.each[position] = value;
    return HOTSHELF_OK;
}

/*
 * An unchanged value is stored again if its time is later, since the next value must beat that
 * time.
 */
static hotshelf_status fold_last(struct change *change, size_t position, int64_t value)
{
    if (change->stored && change->stored->recorded >> position & 1) {
        int64_t stored_ms = change->stored->slots[change->member.metrics[position].slot + 1];
        bool is_possible = stored_ms <= change->now_ms + AHEAD_MAX_MS; /* else time has gone back */
        if ((change->write->at_ms < stored_ms && is_possible && !change->write->overwrites) ||
            (change->write->at_ms == stored_ms && value == change->values.each[position]))
            return HOTSHELF_OK;
    }
    change->fact.last_ms = change->write->at_ms;
    return take_value(change, position, value);
}

static hotshelf_status fold_plain(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->member.metrics[position];
    if (metric->fold == METRIC_LAST)
        return fold_last(change, position, value);
    const struct metric_values *values = &change->values;
    int64_t before = values->each[position];
    bool recorded = values->recorded >> position & 1;
    uint8_t fold = !recorded || change->write->overwrites ? METRIC_LAST : metric->fold;
    if (fold == METRIC_SUM && __builtin_add_overflow(before, value, &value))
        return refuse_overflow(change, QUOTE(metric_name(metric)));
    if (recorded && (value == before || (fold == METRIC_MAX && value < before) ||
                     (fold == METRIC_MIN && value > before)))
        return HOTSHELF_OK;
    return take_value(change, position, value);
}

/* Starts at `*position`, since callers tend to name metrics in the order of the definition. */
static bool find_metric(const struct member_ref *member, struct bytes name, size_t *position)
{
    for (size_t tried = 0; tried < member->board->schema.metric_count; tried++, ++*position) {
        *position = *position < member->board->schema.metric_count ? *position : 0;
        if (bytes_equal(metric_name(&member->metrics[*position]), name))
            return true;
    }
    return false;
}

static hotshelf_status fold_items(struct change *change)
{
    const struct board *board = change->member.board;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0, position = 0; i < change->request->item_count && !status; i++, position++) {
        const hotshelf_value *item =
            request_columns(change->request, i, COUNT_OF(member_write_columns));
        struct bytes name = {item[COLUMN_METRIC].bytes.data, item[COLUMN_METRIC].bytes.size};
        if (!find_metric(&change->member, name, &position))
            return refusal_set(change->refusal, HOTSHELF_INVALID, "board %s has no metric %s",
                               QUOTE(board_name(board)), QUOTE(name));
        change->named |= 1U << position;
        int64_t value;
        status = decimal_units(item[COLUMN_VALUE].decimal, board->scale, &value);
        if (status == HOTSHELF_INVALID)
            return refusal_set(change->refusal, status,
                               "the value of %s has more decimals than the board's SCALE %d",
                               QUOTE(name), board->scale);
        status = status ? refuse_overflow(change, QUOTE(name))
                 : change->member.metrics[position].window_ms
                     ? fold_windowed(change, position, value)
                     : fold_plain(change, position, value);
    }
    return status;
}

static bool enters_with_carry(const struct change *change)
{
    return change->member.board->schema.carried && !change->member.ranked.record;
}

static const struct member_metrics *read_carried(struct change *change, struct view *view)
{
    const struct member_carried *carried = &change->carried;
    carry_latest(view, change->member.board, change->write->member, change->now_ms,
                 &change->carried);
    struct member_metrics *stored = &change->stored_copy;
    stored->group = 0;
    stored->recorded = (uint16_t)carried->values.given;
    for (uint32_t rest = carried->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &change->member.metrics[position];
        stored->slots[metric->slot] = carried->values.each[position];
        if (metric->fold == METRIC_LAST)
            stored->slots[metric->slot + 1] =
                carried->times_ms.given >> position & 1 ? carried->times_ms.each[position] : 0;
    }
    return stored;
}

/* Fills in the fact but for its score, given the member and, on a board with windows, the sums. */
static hotshelf_status build_fact(struct change *change, struct view *view)
{
    const struct member_ref *member = &change->member;
    const struct schema *schema = &member->board->schema;
    const struct member_metrics *stored = change->stored =
        enters_with_carry(change) ? read_carried(change, view)
                                  : member_stored_metrics(view, member, &change->stored_copy);
    metric_values_from(&change->values, schema->metric_count, member->metrics, stored);
    for (size_t i = 0; schema->windowed_count > 0 && i < schema->metric_count; i++)
        if (member->metrics[i].window_ms)
            change->values.each[i] = saturate(change->sums.totals[member->metrics[i].slot]);
    member_draft(&change->fact, member);
    struct bytes group = change->write->group;
    if (group.data && !(stored && text_same(group, standings_peek_group_name(view, stored->group))))
        change->fact.group = group;
    return fold_items(change);
}

/* Adds to the fact what is carried, and has not been changed by the write. */
static void carry_in(struct change *change)
{
    const struct member_carried *carried = &change->carried;
    struct member_scored *fact = &change->fact;
    for (uint32_t rest = carried->values.given & ~fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        fact_numbers_set(&fact->values, position, carried->values.each[position]);
        if (carried->times_ms.given >> position & 1)
            fact_numbers_set(&fact->times_ms, position, carried->times_ms.each[position]);
    }
    fact->group = fact->group.data ? fact->group : carried->group;
}

static bool only_sets_carried(const struct change *change)
{
    return change->write->overwrites && change->write->target.number != PERIOD_STAGED &&
           !(change->named & ~(uint32_t)change->member.board->schema.carried);
}

static hotshelf_status store_carried(struct call *call, struct change *change)
{
    struct member_carried *carried = &change->carried;
    const struct member_scored *fact = &change->fact;
    if (carry_follows(change->member.board, carried, fact->period)) {
        carried->period = fact->period;
        carried->group = fact->group.data ? fact->group : carried->group;
        for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
            int position = __builtin_ctz(rest);
            fact_numbers_set(&carried->values, position, fact->values.each[position]);
            if (change->member.metrics[position].fold == METRIC_LAST)
                fact_numbers_set(&carried->times_ms, position, fact->last_ms);
        }
    }
    carried->written_ms = call->now_ms;
    hotshelf_status status = writer_emit(call, HEAP_GROW, &member_carried, carried);
    if (!status)
        reply_null(call->reply);
    return status;
}

static hotshelf_status pass_over_banned(struct call *call, const struct member_write *write)
{
    hotshelf_status status =
        write->receipt ? writer_emit(call, HEAP_GROW, write->receipt_type, write->receipt) : 0;
    if (!status)
        reply_null(call->reply);
    return status;
}

static hotshelf_status catch_up_windows(struct call *call, struct change *change)
{
    const struct member_write *write = change->write;
    const struct board *board = change->member.board;
    struct zone *zone = board->schema.is_zoned ? period_calendar(call, board).zone : NULL;
    change->window_clock_ms = window_clock_ms(write->target.ends_ms, call->now_ms);
    for (;;) {
        window_sum(call->view, member_windows(&change->member), &board->schema, write->member, zone,
                   write->at_ms, &change->sums);
        if (change->sums.first_end_ms > change->window_clock_ms)
            break;
        hotshelf_status status = window_catch_up(call, &change->member);
        if (status)
            return status;
    }
    if (change->sums.rows >= WINDOW_ROWS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "member %s has values in %d steps, which is the limit", QUOTE(write->member),
                      WINDOW_ROWS_MAX);
    return HOTSHELF_OK;
}

static bool changes_member(const struct change *change)
{
    const struct member_scored *fact = &change->fact;
    if (change->member.ranked.record)
        return fact->values.given || fact->group.data;
    return fact->values.given || !board_is_all_windows(change->member.board);
}

static hotshelf_status emit_change(struct call *call, const struct change *change)
{
    const struct member_write *write = change->write;
    const struct member_scored *fact = &change->fact;
    const struct board *board = change->member.board;
    bool changes = changes_member(change);
    bool carries = board->schema.carried && fact->period != PERIOD_STAGED;
    hotshelf_status status = changes || write->receipt ? writer_step(call, HEAP_GROW) : 0;
    if (status)
        return status;
    if (changes) {
        if (write->target.is_closed)
            write_target_announce(call, board, &write->target, write->member);
        if (!change->member.period)
            writer_add(call, &period_opened,
                       &(struct period_opened){fact->board, fact->period, write->target.ends_ms});
        writer_add(call, &member_scored, fact);
    }
    if (write->receipt)
        writer_add(call, write->receipt_type, write->receipt);
    if (carries && changes)
        carry_note_write(call, board, fact->period, write->member,
                         fact->group.data || fact->values.given & board->schema.carried);
    return HOTSHELF_OK;
}

hotshelf_status member_write(struct call *call, const struct board *board,
                             const struct member_write *write)
{
    struct change change;
    change.write = write;
    change.request = call->request;
    change.refusal = call->refusal;
    change.now_ms = call->now_ms;
    change.named = 0;
    member_find(&change.member, call->view, board, write->target.number, write->member);
    hotshelf_status status = board->schema.windowed_count > 0 ? catch_up_windows(call, &change) : 0;
    if (status || (status = build_fact(&change, call->view)))
        return status;
    if (!change.member.ranked.record && ban_applies(call->view, board, write->member))
        return pass_over_banned(call, write);
    if (enters_with_carry(&change)) {
        if (only_sets_carried(&change))
            return store_carried(call, &change);
        carry_in(&change);
    }
    if (!member_score(&change.fact, call->view, &change.values))
        return refuse_overflow(&change, "the score");
    call->writer->effort += formula_effort(member_formula(call->view, &change.member)) - 1;
    if ((status = emit_change(call, &change)))
        return status;
    if (score_is_null(change.fact.score, member_scoring(&change.member)->is_nullable))
        reply_null(call->reply);
    else
        reply_decimal(call->reply, change.fact.score, board->scale);
    return HOTSHELF_OK;
}

/* A probe asks for two names at a time, and a member's windows come first. */
void member_write_probe_in(struct probe *probe, struct view *view, const struct board *board,
                           shm_ref period, struct bytes member)
{
    if (board->schema.carried && board->schema.windowed_count == 0)
        probe_name(probe, &board->carried, member);
    member_probe(probe, view, board, period, member);
}

void member_write_probe(struct probe *probe, struct view *view, const struct root *root)
{
    const union arg *args = probe->request->args;
    shm_ref ref = probe_key(probe, view, &root->boards, args[BOARD].text);
    const struct board *board = ref ? view_peek(view, ref) : NULL;
    if (board)
        member_write_probe_in(probe, view, board, board->current, args[BOARD_MEMBER].text);
}
