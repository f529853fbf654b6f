#include "engine/domains/board/sharding/board_move.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/member_facts.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/sharding/arrival_facts.h"

/* What may be sent again by itself. Any other change has the whole board sent again. */
enum { PART_MEMBER = ITEM_WHOLE_KEY + 1, PART_CARRIED, PART_BAN, PART_PRODUCER, PART_STAGING };

/* The order in which a whole board is sent. */
enum { STAGE_HEAD, STAGE_BANS, STAGE_CARRIED, STAGE_PERIODS, STAGE_FROZEN };

static size_t key_indexes(const struct state *state, const struct index **indexes)
{
    indexes[0] = &state->root->boards;
    return 1;
}

static void note(struct state *state, struct outflow *outflow, const struct fact_type *type,
                 const void *fact)
{
    (void)state;
    struct move_item item = {DOMAIN_BOARD, .key = record_first_name(type, fact)};
    item.part = type == &member_scored || type == &member_removed     ? PART_MEMBER
                : type == &member_carried || type == &carry_forgotten ? PART_CARRIED
                : type == &ban_changed                                ? PART_BAN
                : type == &producer_advanced                          ? PART_PRODUCER
                : type == &staging_advanced                           ? PART_STAGING
                                                                      : ITEM_WHOLE_KEY;
    if (item.part != ITEM_WHOLE_KEY && item.part != PART_STAGING)
        item.member = *(const struct bytes *)((const char *)fact + type->fields[1].offset);
    if (item.part == PART_MEMBER)
        item.number = type == &member_scored ? ((const struct member_scored *)fact)->period
                                             : ((const struct member_removed *)fact)->period;
    outflow_mark(outflow, item);
}

struct sending {
    struct view *view;
    const struct board *board;
    struct message *page;
    const struct period *period; /* null for what is frozen */
    bool has_opened;
};

static void put_member(shm_ref ref, void *context)
{
    struct sending *sending = context;
    struct view *view = sending->view;
    const struct period *period = sending->period;
    const struct frozen *frozen = view_peek(view, sending->board->frozen);
    struct member_arrived fact = {.board = board_name(sending->board),
                                  .period = period ? period->number : frozen->period,
                                  .is_frozen = !period,
                                  .ends_ms = UNSET};
    if (period && !sending->has_opened) {
        fact.formula = text_peek_in(view, period->scoring.text);
        fact.ends_ms = period->ends_ms;
        sending->has_opened = true;
    }
    member_describe(view, period ? &period->standings : &frozen->standings, ref, &fact.member);
    message_put(sending->page, &member_arrived, &fact);
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, period ? period->windows : 0, fact.member.member);
    for (const struct window_row *row; (row = packed_list_next(&cursor));)
        message_put(sending->page, &window_row_arrived,
                    &(struct window_row_arrived){fact.board, fact.member.member, fact.period,
                                                 window_row_describe(row)});
}

static void put_ban(shm_ref ref, void *context)
{
    const struct sending *sending = context;
    message_put(
        sending->page, &ban_changed,
        &(struct ban_changed){board_name(sending->board), text_peek_in(sending->view, ref), true});
}

static void put_carried(shm_ref ref, void *context)
{
    const struct sending *sending = context;
    struct member_carried fact;
    carry_read(sending->view, sending->board,
               text_at(view_peek(sending->view, ref), sizeof(struct carry)), ref, &fact);
    message_put(sending->page, &member_carried, &fact);
}

static void put_producer(shm_ref ref, void *context)
{
    const struct sending *sending = context;
    const struct producer *producer = view_peek(sending->view, ref);
    message_put(sending->page, &producer_advanced,
                &(struct producer_advanced){board_name(sending->board),
                                            text_at(producer, sizeof *producer), producer->last,
                                            producer->active_ms});
}

static void put_staging_progress(const struct sending *sending)
{
    struct staging_advanced fact = staging_describe_progress(sending->view, sending->board);
    message_put(sending->page, &staging_advanced, &fact);
}

static void put_frozen(const struct sending *sending)
{
    struct view *view = sending->view;
    struct metric_names names;
    struct period_frozen fact = frozen_describe(view, sending->board, &names);
    if (fact.period != UNSET) {
        message_put(sending->page, &frozen_arrived, &fact);
        return;
    }
    struct freeze_changed rows = frozen_describe_rows(view, sending->board, &names);
    message_put(sending->page, &freeze_changed, &rows);
    const struct frozen *frozen = view_peek(view, sending->board->frozen);
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(view, &frozen->standings.ranking.order, rank, 1, &entry);
         rank++) {
        struct frozen_row_added row;
        frozen_describe_row(view, sending->board, entry.item, &row);
        message_put(sending->page, &frozen_row_added, &row);
    }
}

static void put_head(struct sending *sending)
{
    const struct board *board = sending->board;
    struct metric_names names;
    struct board_defined definition = board_describe(sending->view, board, &names);
    message_put(sending->page, &board_defined, &definition);
    if (board->forgotten_active_ms != UNSET)
        message_put(sending->page, &producer_forgotten,
                    &(struct producer_forgotten){definition.board,
                                                 .active_ms = board->forgotten_active_ms});
    uint32_t cursor = 0;
    while ((cursor = index_scan(sending->view, &board->producers, cursor, put_producer, sending)))
        continue;
    if (board->frozen)
        put_frozen(sending);
    if (board->staging) {
        struct staging_begun fact = staging_describe(sending->view, board);
        message_put(sending->page, &staging_begun, &fact);
        put_staging_progress(sending);
    }
}

/* Sends one bucket of the first period from `progress.number` on. False if there is none. */
static bool put_some_of_period(struct sending *sending, struct move_item *item)
{
    shm_ref ref = period_find(sending->view, sending->board, item->progress.number);
    if (!ref) {
        ref = period_from(sending->view, sending->board, item->progress.number);
        item->progress.cursor = 0;
    }
    if (!ref)
        return false;
    const struct period *period = sending->period = view_peek(sending->view, ref);
    item->progress.cursor = index_scan(sending->view, &period->standings.ranking.members,
                                       item->progress.cursor, put_member, sending);
    item->progress.number = period->number + (item->progress.cursor == 0);
    return true;
}

static enum item_outcome put_some_of_board(struct sending *sending, struct move_item *item)
{
    const struct board *board = sending->board;
    const struct frozen *frozen = view_peek(sending->view, board->frozen);
    uint32_t *cursor = &item->progress.cursor;
    switch (item->progress.stage) {
    case STAGE_HEAD:
        put_head(sending);
        item->progress.number = PERIOD_STAGED;
        break;
    case STAGE_BANS:
        *cursor = index_scan(sending->view, &board->banned, *cursor, put_ban, sending);
        break;
    case STAGE_CARRIED:
        *cursor = index_scan(sending->view, &board->carried, *cursor, put_carried, sending);
        break;
    case STAGE_PERIODS:
        if (put_some_of_period(sending, item))
            return ITEM_UNFINISHED;
        break;
    default:
        if (board->frozen && frozen->period != UNSET)
            *cursor = index_scan(sending->view, &frozen->standings.ranking.members, *cursor,
                                 put_member, sending);
    }
    item->progress.stage += *cursor == 0;
    return item->progress.stage > STAGE_FROZEN ? ITEM_SENT : ITEM_UNFINISHED;
}

static void put_part(struct sending *sending, const struct move_item *item)
{
    const struct board *board = sending->board;
    struct view *view = sending->view;
    shm_ref ref;
    if (item->part == PART_MEMBER) {
        shm_ref period = period_find(view, board, item->number);
        sending->period = view_peek(view, period);
        if (period &&
            (ref = index_find(view, &sending->period->standings.ranking.members, item->member)))
            put_member(ref, sending);
        else
            message_put(sending->page, &member_removed,
                        &(struct member_removed){item->key, item->member, item->number});
    } else if (item->part == PART_CARRIED) {
        if ((ref = index_find(view, &board->carried, item->member)))
            put_carried(ref, sending);
        else
            message_put(sending->page, &carry_forgotten,
                        &(struct carry_forgotten){item->key, item->member});
    } else if (item->part == PART_BAN) {
        message_put(sending->page, &ban_changed,
                    &(struct ban_changed){item->key, item->member,
                                          index_find(view, &board->banned, item->member) != 0});
    } else if (item->part == PART_PRODUCER) {
        if ((ref = index_find(view, &board->producers, item->member)))
            put_producer(ref, sending);
    } else if (board->staging) {
        put_staging_progress(sending);
    }
}

static enum item_outcome put_item(struct call *call, struct move_item *item, struct message *page)
{
    const struct board *board = board_named(&call->writer->state, item->key);
    struct sending sending = {call->view, board, page};
    if (item->part != ITEM_WHOLE_KEY) {
        if (board)
            put_part(&sending, item);
        return ITEM_SENT;
    }
    if (item->progress.stage == STAGE_HEAD) {
        if (board && (staging_must_wait(board) || board->null_upgrade))
            return ITEM_BUSY;
        message_put(page, &board_dropped, &(struct board_fact){item->key});
    }
    return board ? put_some_of_board(&sending, item) : ITEM_SENT;
}

static hotshelf_status drop_key(struct call *call, struct bytes name)
{
    return board_named(&call->writer->state, name)
               ? writer_emit(call, HEAP_DELETE, &board_dropped, &(struct board_fact){name})
               : HOTSHELF_OK;
}

/* A removal is sent whether or not the target has had what it removes. */

static hotshelf_status take_drop(struct call *call, const void *fact)
{
    return drop_key(call, ((const struct board_fact *)fact)->board);
}

static hotshelf_status take_removal(struct call *call, const void *data)
{
    const struct member_removed *fact = data;
    struct member_ref member;
    return member_of_fact(&call->writer->state, NULL, fact->board, fact->period, fact->member,
                          &member) &&
                   member.ranked.record
               ? writer_emit(call, HEAP_DELETE, &member_removed, fact)
               : HOTSHELF_OK;
}

static hotshelf_status take_forgetting(struct call *call, const void *data)
{
    const struct carry_forgotten *fact = data;
    const struct board *board = board_named(&call->writer->state, fact->board);
    return board && index_find(call->view, &board->carried, fact->member)
               ? writer_emit(call, HEAP_DELETE, &carry_forgotten, fact)
               : HOTSHELF_OK;
}

/* A ban and its member may come in different pages, in either order. Each displaces the other. */

static hotshelf_status take_ban(struct call *call, const void *data)
{
    const struct ban_changed *fact = data;
    const struct board *board = board_named(&call->writer->state, fact->board);
    if (board && ban_applies(call->view, board, fact->member) == fact->is_banned)
        return HOTSHELF_OK;
    hotshelf_status status = writer_emit_foreign(call, HEAP_GROW, &ban_changed, fact);
    struct member_removed removal = {fact->board, fact->member, PERIOD_STAGED};
    while (!status && fact->is_banned && !(status = take_removal(call, &removal))) {
        shm_ref next = period_from(call->view, board, removal.period + 1);
        if (!next)
            break;
        removal.period = ((const struct period *)view_peek(call->view, next))->number;
    }
    return status;
}

static hotshelf_status take_member(struct call *call, const void *data)
{
    const struct member_arrived *fact = data;
    hotshelf_status status =
        take_ban(call, &(struct ban_changed){fact->board, fact->member.member});
    return status ? status : writer_emit_foreign(call, HEAP_GROW, &member_arrived, fact);
}

static const struct record_handler handlers[] = {
    {MESSAGE_PAGE, &board_dropped, take_drop},
    {MESSAGE_PAGE, &member_removed, take_removal},
    {MESSAGE_PAGE, &carry_forgotten, take_forgetting},
    {MESSAGE_PAGE, &ban_changed, take_ban},
    {MESSAGE_PAGE, &board_defined},
    {MESSAGE_PAGE, &producer_forgotten},
    {MESSAGE_PAGE, &producer_advanced},
    {MESSAGE_PAGE, &freeze_changed},
    {MESSAGE_PAGE, &frozen_row_added},
    {MESSAGE_PAGE, &frozen_arrived},
    {MESSAGE_PAGE, &staging_begun},
    {MESSAGE_PAGE, &staging_advanced},
    {MESSAGE_PAGE, &member_carried},
    {MESSAGE_PAGE, &member_arrived, take_member},
    {MESSAGE_PAGE, &window_row_arrived, .follows = true},
};

const struct sharded_form board_sharded_form = {
    HANDLERS(handlers),   .key_indexes = key_indexes, .note = note,
    .put_item = put_item, .drop_key = drop_key,
};
