#include "engine/domains/board/model/carry.h"

#include "engine/core/fact_codec.h"

/* A group's name, and under 400 bytes of numbers. */
#define PAYLOAD_MAX (SHM_NAME_MAX + 400)

static size_t payload_offset(struct bytes member)
{
    return round_up(sizeof(struct carry) + TEXT_PREFIX + member.size, TEXT_PREFIX);
}

void carry_read(const struct view *view, const struct board *board, struct bytes member,
                shm_ref record, struct member_carried *carried)
{
    if (record) {
        struct bytes payload = text_at(view_peek(view, record), payload_offset(member));
        int error = fact_decode(&member_carried, &payload, carried);
        INVARIANT(!error);
    } else {
        carried->group = (struct bytes){0};
        carried->period = PERIOD_MIN;
        carried->written_ms = 0;
        carried->values.given = carried->times_ms.given = 0;
    }
    carried->board = board_name(board);
    carried->member = member;
}

void carry_take(struct view *view, const struct member_ref *member, struct member_carried *carried)
{
    struct member_metrics copy;
    const struct member_metrics *stored = member_stored_metrics(view, member, &copy);
    if (!stored || !carry_follows(member->board, carried, member->period_number))
        return;
    carried->period = member->period_number;
    if (stored->group)
        carried->group = standings_peek_group_name(view, stored->group);
    for (uint32_t rest = stored->recorded & member->board->schema.carried; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &member->metrics[position];
        fact_numbers_set(&carried->values, position, stored->slots[metric->slot]);
        if (metric->fold == METRIC_LAST)
            fact_numbers_set(&carried->times_ms, position, stored->slots[metric->slot + 1]);
    }
}

void carry_through(struct view *view, const struct board *board, struct bytes member,
                   int64_t last_period, int64_t now_ms, struct member_carried *carried)
{
    shm_ref record = index_find(view, &board->carried, member);
    if (record &&
        carry_is_idle(((const struct carry *)view_peek(view, record))->written_ms, now_ms))
        record = 0;
    carry_read(view, board, member, record, carried);
    shm_ref ref;
    for (int64_t from = board->uncarried.first;
         from != UNSET && (ref = period_from(view, board, from));) {
        const struct period *period = view_peek(view, ref);
        if (period->number > last_period)
            break;
        struct member_ref found;
        member_find(&found, view, board, period->number, member);
        int64_t written_ms = MAX(MIN(period->ends_ms, now_ms), 0);
        if (found.ranked.record && !carry_is_idle(written_ms, now_ms)) {
            carry_take(view, &found, carried);
            carried->written_ms = MAX(carried->written_ms, written_ms);
        }
        from = period->number + 1;
    }
}

static bool apply_carried(struct state *state, const void *data)
{
    const struct member_carried *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || fact->values.given & ~(uint32_t)board->schema.carried)
        return false;
    struct member_carried nameless = *fact;
    nameless.board = nameless.member = BYTES("");
    uint8_t encoded[PAYLOAD_MAX];
    struct bytes payload = {(const char *)encoded,
                            fact_encode(&member_carried, &nameless, encoded)};
    size_t size = payload_offset(fact->member) + TEXT_PREFIX + payload.size;

    shm_ref old = index_find(&heap->latest, &board->carried, fact->member);
    shm_ref ref = old;
    struct carry *carry = old ? heap_resize(heap, &ref, size) : heap_alloc(heap, size, &ref);
    if (!old) {
        text_store(carry, sizeof *carry, fact->member);
        index_insert(heap, &board_edit(heap, board)->carried, fact->member, ref);
    } else if (ref != old) {
        index_replace(heap, &board->carried, fact->member, old, ref);
    }
    carry->written_ms = fact->written_ms;
    text_store(carry, payload_offset(fact->member), payload);
    return true;
}

static const struct fact_field carried_fields[] = {
    FACT_NAME(struct member_carried, board),
    FACT_NAME(struct member_carried, member),
    FACT_OPTIONAL_NAME(struct member_carried, group),
    FACT_NUMBER(struct member_carried, period, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct member_carried, written_ms, 0, TIME_MAX_MS),
    FACT_NUMBERS(struct member_carried, values, INT64_MIN, INT64_MAX),
    FACT_NUMBERS(struct member_carried, times_ms, 0, TIME_MAX_MS),
};

FACT_CODEC(carried_fields);

const struct fact_type member_carried = {
    .code = 0x04,
    FIELDS_WITH_CODEC(carried_fields),
    .apply = apply_carried,
};

void carry_set_uncarried(struct state *state, const struct board *board, struct period_range range)
{
    struct board *edited = board_edit(&state->heap, board);
    edited->uncarried = range;
    edited->carry_cursor = 0;
    board_set_deadline(state, board, BOARD_TASK_CARRY, range.first == UNSET ? UNSET : 0);
    periods_set_deadline(state, board);
}

static bool apply_uncarried(struct state *state, const void *data)
{
    const struct uncarried_changed *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || (fact->range.first == UNSET) != (fact->range.last == UNSET))
        return false;
    carry_set_uncarried(state, board, fact->range);
    return true;
}

static const struct fact_field uncarried_fields[] = {
    FACT_NAME(struct uncarried_changed, board),
    FACT_OPTIONAL(struct uncarried_changed, range.first, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL(struct uncarried_changed, range.last, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type uncarried_changed = {
    .code = 0x05,
    FIELDS(uncarried_fields),
    .apply = apply_uncarried,
};

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct carry_forgotten *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    shm_ref ref = board ? index_find(&heap->latest, &board->carried, fact->member) : 0;
    if (!ref)
        return false;
    index_remove(heap, &board_edit(heap, board)->carried, fact->member, ref);
    heap_free(heap, ref);
    return true;
}

static const struct fact_field forgotten_fields[] = {
    FACT_NAME(struct carry_forgotten, board),
    FACT_NAME(struct carry_forgotten, member),
};

const struct fact_type carry_forgotten = {
    .code = 0x06,
    FIELDS(forgotten_fields),
    .apply = apply_forgotten,
};

static void check_record(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    const struct carry *carry = audit_peek(audit, ref, sizeof *carry + TEXT_PREFIX);
    if (carry)
        text_claim(audit, ref, payload_offset(text_at(carry, sizeof *carry)));
}

void carry_check(struct audit *audit, const struct board *board)
{
    index_check(audit, &board->carried, check_record, NULL);
    audit_that(audit,
               (board->uncarried.first == UNSET) == (board->deadlines[BOARD_TASK_CARRY] == UNSET),
               "uncarried periods have no deadline");
}
