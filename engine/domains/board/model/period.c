#include "engine/domains/board/model/period.h"

#include "engine/domains/events/model/topics.h"
#include "shm/containers/lazy_free.h"

static struct tree_key key_of(int64_t number)
{
    return (struct tree_key){.score = number, .number = (uint64_t)number};
}

static struct tree_entry entry_from(struct view *view, const struct board *board, int64_t number)
{
    struct tree_entry entry = {0};
    uint32_t rank = tree_rank(view, &board->periods, &(struct tree_key){.score = number}, 0);
    tree_range(view, &board->periods, rank, 1, &entry);
    return entry;
}

shm_ref period_from(struct view *view, const struct board *board, int64_t number)
{
    return entry_from(view, board, number).item;
}

shm_ref period_find(struct view *view, const struct board *board, int64_t number)
{
    if (number == board->span.number)
        return board->current;
    if (number == PERIOD_STAGED)
        return board->staging;
    struct tree_entry entry = entry_from(view, board, number);
    return entry.score == number ? entry.item : 0;
}

int64_t period_current(const struct board *board, int64_t now_ms)
{
    if (now_ms < board->span.ends_ms && now_ms >= board->span.starts_ms)
        return board->span.number;
    struct calendar calendar = {board->unit, NULL, board->span.offset_ms, board->shift_ms};
    return calendar_number_at(&calendar, now_ms);
}

const struct period *period_peek_from(struct heap *heap, const struct board *board, int64_t number)
{
    shm_ref ref = period_from(&heap->latest, board, number);
    return ref ? heap_peek(heap, ref) : NULL;
}

const struct period *period_next_to_close(struct heap *heap, const struct board *board)
{
    return period_peek_from(heap, board, board->closed_through + 1);
}

int64_t period_closes_ms(const struct board *board, const struct period *period)
{
    return period && period->ends_ms != UNSET && period->number < board->sliding_from
               ? period->ends_ms + board->settings.grace_ms
               : UNSET;
}

const struct period *period_due_to_forget(struct heap *heap, const struct board *board)
{
    const struct period *oldest = period_peek_from(heap, board, PERIOD_MIN);
    return oldest && oldest->number <= board->closed_through &&
                   oldest->number < board->span.number - board->settings.keep &&
                   oldest->number < board->uncarried.first
               ? oldest
               : NULL;
}

static int64_t deadline_ms(struct heap *heap, const struct board *board)
{
    int64_t closing_ms = period_closes_ms(board, period_next_to_close(heap, board));
    return period_due_to_forget(heap, board) ? 0 : MIN(board->span.ends_ms, closing_ms);
}

void periods_set_deadline(struct state *state, const struct board *board)
{
    board_set_deadline(state, board, BOARD_TASK_ROLLOVER, deadline_ms(&state->heap, board));
}

/* Those of its members whose windows have yet to slide, by when. Null if it has no windows. */
static const struct deadline_index *slides_of(const struct heap *heap, const struct period *period)
{
    const struct packed_lists *lists = period->windows ? heap_peek(heap, period->windows) : NULL;
    return lists ? &lists->deadlines : NULL;
}

struct slides {
    int64_t first_period, due_ms; /* both UNSET if there are none */
    const struct period *due;
};

static void note_slides(struct heap *heap, const struct period *period, struct slides *slides)
{
    const struct deadline_index *deadlines = slides_of(heap, period);
    int64_t due_ms = deadlines ? deadline_index_at(&heap->latest, deadlines, 0).time : UNSET;
    if (due_ms < slides->due_ms)
        *slides = (struct slides){MIN(slides->first_period, period->number), due_ms, period};
}

/* Looks at the periods from that number on, which are seldom more than two. */
static struct slides find_slides(struct heap *heap, const struct board *board, int64_t from)
{
    struct slides slides = {UNSET, UNSET};
    if (board->current && board->periods.count == 1) {
        note_slides(heap, heap_peek(heap, board->current), &slides);
        return slides;
    }
    struct view *view = &heap->latest;
    struct tree_entry entry;
    for (uint32_t rank = tree_rank(view, &board->periods, &(struct tree_key){.score = from}, 0);
         tree_range(view, &board->periods, rank, 1, &entry); rank++)
        note_slides(heap, heap_peek(heap, entry.item), &slides);
    return slides;
}

const struct period *period_next_to_slide(struct heap *heap, const struct board *board)
{
    return find_slides(heap, board, board->sliding_from).due;
}

static void set_slides(struct state *state, const struct board *board, struct slides slides)
{
    board_set_deadline(state, board, BOARD_TASK_WINDOWS, slides.due_ms);
    if (board->sliding_from == slides.first_period)
        return;
    board_edit(&state->heap, board)->sliding_from = slides.first_period;
    periods_set_deadline(state, board);
}

void periods_set_window_deadline(struct state *state, const struct board *board,
                                 const struct period *changed)
{
    const struct deadline_index *deadlines = changed ? slides_of(&state->heap, changed) : NULL;
    int64_t from = deadlines && deadlines->tree.count > 0 ? changed->number : UNSET;
    set_slides(state, board, find_slides(&state->heap, board, MIN(from, board->sliding_from)));
}

void periods_expect_slide(struct state *state, const struct board *board, int64_t number,
                          int64_t due_ms)
{
    if (due_ms != UNSET)
        set_slides(state, board,
                   (struct slides){MIN(number, board->sliding_from),
                                   MIN(due_ms, board->deadlines[BOARD_TASK_WINDOWS])});
}

static void copy_formula(struct heap *heap, const struct board *board, struct period *period)
{
    bool compiles = scoring_set(heap, &period->scoring, board->order, &board->schema,
                                text_peek(heap, board->settings.scoring.text));
    INVARIANT(compiles);
}

void periods_copy_formula(struct heap *heap, const struct board *board)
{
    shm_ref ref;
    for (int64_t from = board->span.number; (ref = period_from(&heap->latest, board, from));) {
        struct period *period = heap_edit(heap, ref);
        copy_formula(heap, board, period);
        from = period->number + 1;
    }
}

void period_init(struct heap *heap, const struct board *board, struct period *period,
                 int64_t number, int64_t ends_ms)
{
    period->number = number;
    period->ends_ms = ends_ms;
    copy_formula(heap, board, period);
    standings_init(&period->standings, board_tree_ties(board->ties), board->schema.slot_count);
    standings_init(&period->shadow, board_tree_ties(board->ties), board->shadow_slots);
}

struct period *period_add(struct state *state, const struct board *board, int64_t number,
                          int64_t ends_ms)
{
    struct heap *heap = &state->heap;
    struct board *edited = board_edit(heap, board);
    shm_ref ref;
    struct period *period = heap_alloc(heap, sizeof *period, &ref);
    period_init(heap, board, period, number, ends_ms);
    if (changes_are_wanted(state)) /* an amendment gives its notice before there is a record */
        period->notice = (int64_t)changes_newest(state);
    struct tree_key key = key_of(number);
    tree_insert(heap, &edited->periods, &key, ref);
    if (number == board->span.number)
        edited->current = ref;
    periods_set_deadline(state, board);
    return period;
}

static bool apply_opened(struct state *state, const void *data)
{
    const struct period_opened *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || period_find(&state->heap.latest, board, fact->number))
        return false;
    period_add(state, board, fact->number, fact->ends_ms);
    return true;
}

static const struct fact_field opened_fields[] = {
    FACT_NAME(struct period_opened, board),
    FACT_NUMBER(struct period_opened, number, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_OPTIONAL(struct period_opened, ends_ms, -TIME_MAX_MS, 2 * TIME_MAX_MS),
};

const struct fact_type period_opened = {
    .code = 0x36,
    FIELDS(opened_fields),
    .apply = apply_opened,
};

void period_dispose(struct heap *heap, shm_ref ref)
{
    heap_settle(heap); /* queued moves could change the roots that are copied here */
    struct period period = *(const struct period *)heap_peek(heap, ref);
    standings_free_lazily(heap, &period.standings);
    standings_free_lazily(heap, &period.shadow);
    if (period.windows) {
        packed_lists_free_lazily(heap, heap_peek(heap, period.windows));
        heap_free(heap, period.windows);
    }
    scoring_free(heap, &period.scoring);
    heap_free(heap, ref);
}

void period_remove(struct state *state, const struct board *board, shm_ref period)
{
    struct heap *heap = &state->heap;
    struct board *edited = board_edit(heap, board);
    const struct period *record = heap_peek(heap, period);
    const struct deadline_index *slides = slides_of(heap, record);
    board_recount_sliding(state, board, slides ? slides->tree.count : 0, 0);
    struct tree_key key = key_of(record->number);
    tree_remove(heap, &edited->periods, &key, period);
    period_dispose(heap, period);
    if (edited->current == period)
        edited->current = 0;
    periods_set_window_deadline(state, board, NULL);
    periods_set_deadline(state, board);
}

static bool apply_begun(struct state *state, const void *data)
{
    const struct period_begun *fact = data;
    struct heap *heap = &state->heap;
    const struct board *found = board_named(state, fact->board);
    if (!found || (fact->span.number < found->span.number && fact->goes_back != 1))
        return false;
    struct board *board = board_edit(heap, found);
    if (fact->goes_back == 1) {
        board->closed_through = MIN(board->closed_through, fact->span.number - 1);
        board->forgotten_through = MIN(board->forgotten_through, fact->span.number - 1);
    }
    /* A re-ranking that is under way no longer reaches the periods that have ended. */
    for (struct tree_entry entry = entry_from(&heap->latest, board, board->span.number);
         board->rerank && entry.item && entry.score < fact->span.number;
         entry = entry_from(&heap->latest, board, entry.score + 1))
        standings_free_lazily(heap, &((struct period *)heap_edit(heap, entry.item))->shadow);
    board->current = period_find(&heap->latest, board, fact->span.number);
    board->span = fact->span;
    periods_set_deadline(state, board);
    return true;
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct period_begun, board),
    SPAN_FIELDS(struct period_begun),
    FACT_OPTIONAL(struct period_begun, goes_back, 0, 1),
};

const struct fact_type period_begun = {
    .code = 0x37,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

struct number_text period_label(const struct board *board, int64_t number)
{
    return board->unit == PERIOD_NONE ? (struct number_text){0}
                                      : calendar_label(board->unit, number);
}

void period_put_row(struct row_sink *sink, struct bytes name, const struct board *board,
                    const struct period *period)
{
    struct number_text label = period_label(board, period->number);
    struct text_copy formula;
    bool is_closed = board->unit != PERIOD_NONE && period->number <= board->closed_through;
    ROW_PUT(sink, MIRROR_PERIODS, NO_USER, reply_text_value(name), row_word(label.text),
            row_word(is_closed ? "closed" : "open"), reply_integer_value(period->ends_ms),
            reply_integer_value(period->standings.ranking.order.count),
            reply_text_value(text_fetch(sink->view, period->scoring.text, &formula)));
}

void period_notify(struct state *state, const struct board *board, int64_t number,
                   enum mirror_table notice)
{
    if (!changes_are_wanted(state))
        return;
    changes_notify(state, notice, board_name(board), bytes_of(period_label(board, number).text));
    shm_ref ref = period_find(&state->heap.latest, board, number);
    if (!ref)
        return;
    struct period *period = heap_edit(&state->heap, ref);
    period->notice = (int64_t)changes_newest(state);
    period->rows_sent = 0;
}

static bool apply_closed(struct state *state, const void *data)
{
    const struct period_ended *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || fact->number <= board->closed_through || fact->number >= board->span.number)
        return false;
    board_edit(&state->heap, board)->closed_through = fact->number;
    periods_set_deadline(state, board);
    period_notify(state, board, fact->number, MIRROR_PERIOD_CHANGED);
    topics_announce(state, TOPIC_BOARD);
    return true;
}

static const char *closed_type(const void *fact)
{
    (void)fact;
    return "board.closed";
}

static void reply_closed(struct reply *reply, const void *data, int64_t time_ms)
{
    (void)time_ms;
    const struct period_ended *fact = data;
    reply_map(reply, 3);
    reply_field_text(reply, "board", fact->board);
    reply_field_word(reply, "period", calendar_label(fact->unit, fact->number).text);
    reply_field_integer(reply, "members", fact->members);
}

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct period_ended *fact = data;
    const struct board *board = board_named(state, fact->board);
    shm_ref period = board ? period_find(&state->heap.latest, board, fact->number) : 0;
    if (!period)
        return false;
    if (fact->number < board->span.number) /* else it was filled under a wrong time */
        board_edit(&state->heap, board)->forgotten_through = fact->number;
    if (changes_are_wanted(state)) {
        struct row_sink sink = changes_removal_sink(state);
        period_put_row(&sink, fact->board, board, heap_peek(&state->heap, period));
    }
    period_remove(state, board, period);
    return true;
}

static const struct fact_field ended_fields[] = {
    FACT_NAME(struct period_ended, board),
    FACT_NUMBER(struct period_ended, number, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_NUMBER(struct period_ended, unit, 0, PERIOD_MONTH),
    FACT_NUMBER(struct period_ended, members, 1, UINT32_MAX),
};

const struct fact_type period_closed = {
    .code = 0x38,
    FIELDS(ended_fields),
    .apply = apply_closed,
    .event = &(const struct event_form){closed_type, reply_closed},
};

const struct fact_type period_forgotten = {
    .code = 0x39,
    FIELDS(ended_fields),
    .apply = apply_forgotten,
};

static bool apply_amended(struct state *state, const void *data)
{
    const struct period_amended *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || fact->closed_through >= board->span.number)
        return false;
    if (fact->closed_through > board->closed_through) {
        board_edit(&state->heap, board)->closed_through = fact->closed_through;
        periods_set_deadline(state, board);
    }
    period_notify(state, board, fact->number, MIRROR_PERIOD_CHANGED);
    topics_announce(state, TOPIC_BOARD);
    return true;
}

static const char *amended_type(const void *fact)
{
    (void)fact;
    return "board.amended";
}

static void reply_amended(struct reply *reply, const void *data, int64_t time_ms)
{
    (void)time_ms;
    const struct period_amended *fact = data;
    reply_map(reply, 3);
    reply_field_text(reply, "board", fact->board);
    reply_field_word(reply, "period", calendar_label(fact->unit, fact->number).text);
    reply_field_text(reply, "member", fact->member);
}

static const struct event_form amended_event = {
    .type = amended_type,
    .reply_record = reply_amended,
    EVENT_PERSONAL(offsetof(struct period_amended, member)),
};

static const struct fact_field amended_fields[] = {
    FACT_NAME(struct period_amended, board),
    FACT_OPTIONAL_NAME(struct period_amended, member),
    FACT_NUMBER(struct period_amended, number, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct period_amended, unit, 0, PERIOD_MONTH),
    FACT_NUMBER(struct period_amended, closed_through, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type period_amended = {
    .code = 0x0b,
    FIELDS(amended_fields),
    .apply = apply_amended,
    .event = &amended_event,
};

void period_defrag(struct defrag_walk *walk, const struct period *period)
{
    scoring_defrag(walk, &period->scoring);
    defrag_move(walk, &period->windows);
    standings_defrag(walk, &period->standings);
    standings_defrag(walk, &period->shadow);
    if (period->windows)
        packed_lists_defrag(walk, heap_peek(walk->heap, period->windows), NULL);
}

void period_check(struct audit *audit, const struct period *period)
{
    scoring_check(audit, &period->scoring);
    standings_check(audit, &period->standings);
    standings_check(audit, &period->shadow);
}

void periods_check(struct audit *audit, const struct board *board)
{
    tree_check(audit, &board->periods);
    struct view *view = &audit->heap->latest;
    struct tree_entry entry;
    shm_ref current = 0;
    for (uint32_t rank = 0; !audit->fault && tree_range(view, &board->periods, rank, 1, &entry);
         rank++) {
        const struct period *period = audit_claim(audit, entry.item, sizeof *period);
        if (!period)
            return;
        current = period->number == board->span.number ? entry.item : current;
        period_check(audit, period);
        audit_that(audit, period->standings.ranking.order.count > 0, "a period is empty");
    }
    if (audit->fault)
        return;
    struct slides slides = find_slides(audit->heap, board, PERIOD_MIN);
    audit_that(audit,
               current == board->current && slides.first_period == board->sliding_from &&
                   slides.due_ms == board->deadlines[BOARD_TASK_WINDOWS] &&
                   board->deadlines[BOARD_TASK_ROLLOVER] == deadline_ms(audit->heap, board),
               "a board disagrees with its periods");
}
