/* SOURCE.REJECT, SOURCE.LETTERS, SOURCE.REPLAY and SOURCE.DISCARD. */
#include "engine/domains/source/commands/nested.h"

#include <inttypes.h>

enum {
    REJECT_OFFSET = FROM + 1,
    REJECT_REASON,
    REJECT_KEY,
    REJECT_VALUE,
    REJECT_TIME,
    REJECT_SLOTS,
    REJECT_PART = REJECT_SLOTS + 2,
    REJECT_ORIGIN = REJECT_PART + 3
};

static const struct param reject_params[] = {
    SOURCE_PARAM,
    PARTITION_PARAM,
    FROM_PARAM,
    [REJECT_OFFSET] = {.name = "offset",
                       .type = PARAM_INTEGER,
                       .max = OFFSET_MAX - 1,
                       .help = "The message's offset. The partition goes on after it."},
    [REJECT_REASON] = {.name = "reason",
                       .type = PARAM_TEXT,
                       .max = LETTER_REASON_MAX,
                       .help = "Why it cannot be applied, in up to 1 KiB."},
    [REJECT_KEY] = {.keyword = "KEY",
                    .name = "bytes",
                    .type = PARAM_TEXT,
                    .max = LETTER_KEY_MAX,
                    .help = "The message's key, of up to 4 KiB.",
                    .if_omitted = "it has none"},
    [REJECT_VALUE] = {.keyword = "VALUE",
                      .name = "bytes",
                      .type = PARAM_TEXT,
                      .max = LETTER_VALUE_MAX,
                      .help = "The message itself, of up to 2 MiB.",
                      .if_omitted = "it is a tombstone"},
    [REJECT_TIME] = {.keyword = "TIME",
                     .name = "time",
                     .type = PARAM_TIME,
                     .fallback = UNSET,
                     .help = "The message's timestamp.",
                     .if_omitted = "it has none"},
    SLOTS_PARAMS(REJECT_SLOTS),
    [REJECT_PART] = {.keyword = "PART",
                     SLOT_PARAM("first"),
                     .help = "The letter stands only for the message's commands in these slots.",
                     .if_omitted = "it stands for the whole message"},
    {SLOT_PARAM("last"), .follows = true, .help = "The last of those slots."},
    {.keyword = "MARK",
     .name = "n",
     .type = PARAM_INTEGER,
     .max = UINT32_MAX,
     .help = "Kept with PART, so that the sink can know the message's other commands again.",
     .if_omitted = "0"},
    [REJECT_ORIGIN] = {.keyword = "ORIGIN",
                       .name = "partition",
                       .type = PARAM_NAME,
                       .help = "Where the message first came from, if a letter is being replayed.",
                       .if_omitted = "this partition and offset"},
    {OFFSET_PARAM("offset"), .follows = true, .help = "Its offset there."},
};

static hotshelf_status narrow(struct call *call, int64_t id)
{
    const union arg *part = &call->request->args[REJECT_PART];
    return writer_emit(call, HEAP_GROW, &letter_narrowed,
                       &(struct letter_narrowed){call->request->args[SOURCE].text,
                                                 id,
                                                 {part[0].number, part[1].number, part[2].number}});
}

static hotshelf_status add_letter(struct call *call, const struct source *source)
{
    const union arg *args = call->request->args;
    struct bytes value = args[REJECT_VALUE].text;
    bool is_replayed = request_has(call->request, REJECT_ORIGIN);
    uint32_t share = is_replayed ? 2 : 1; /* the letter that it replaces has yet to go */
    if (source->letters.count >= share * LETTERS_MAX ||
        source->letter_bytes + value.size > share * LETTER_BYTES_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "a source may have %d dead letters in %zu MiB, and %s has no room for "
                      "another; replay or discard some",
                      LETTERS_MAX, LETTER_BYTES_MAX / MIB, QUOTE(args[SOURCE].text));
    struct letter_added fact = {.source = args[SOURCE].text,
                                .partition = args[is_replayed ? REJECT_ORIGIN : PARTITION].text,
                                .reason = args[REJECT_REASON].text,
                                .key = args[REJECT_KEY].text,
                                .id = source->last_letter + 1,
                                .offset =
                                    args[is_replayed ? REJECT_ORIGIN + 1 : REJECT_OFFSET].number,
                                .rejected_ms = call->now_ms,
                                .time_ms = args[REJECT_TIME].number,
                                .has_value = request_has(call->request, REJECT_VALUE)};
    hotshelf_status status = writer_emit(call, HEAP_GROW, &letter_added, &fact);
    for (size_t at = 0; at < value.size && !status; at += TEXT_MAX)
        status = writer_emit(
            call, HEAP_GROW, &letter_extended,
            &(struct letter_extended){
                fact.source, {value.data + at, MIN(value.size - at, TEXT_MAX)}, fact.id});
    if (!status && request_has(call->request, REJECT_PART))
        status = narrow(call, fact.id);
    reply_integer(call->reply, fact.id);
    return status;
}

static hotshelf_status reject(struct call *call)
{
    const union arg *args = call->request->args;
    if (args[REJECT_OFFSET].number < args[FROM].number)
        return REFUSE(call, HOTSHELF_INVALID, "the message's offset cannot be below from");
    hotshelf_status status = source_advance(call, REJECT_SLOTS, args[REJECT_OFFSET].number + 1);
    if (status)
        return status;
    return add_letter(call, source_named(&call->writer->state, args[SOURCE].text));
}

const struct command source_reject = {
    .name = "SOURCE.REJECT",
    .opcode = 0x0707,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_LOCAL,
    PARAMS(reject_params),
    .run = WRITER_ONLY(reject),
    .help =
        "Keeps a message as a dead letter, and moves the offset past it. Replies the letter's id.",
    .example = "SOURCE.REJECT feed orders/1 0 7 unreadable VALUE oops",
};

enum { LETTERS_AFTER = 1, LETTERS_COUNT };

static const struct param letters_params[] = {
    SOURCE_PARAM,
    [LETTERS_AFTER] = {.keyword = "AFTER",
                       .name = "id",
                       .type = PARAM_INTEGER,
                       .max = LETTER_ID_MAX,
                       .help = "Starts after the letter with this id.",
                       .if_omitted = "from the oldest"},
    [LETTERS_COUNT] = {.keyword = "COUNT",
                       .name = "n",
                       .type = PARAM_INTEGER,
                       .fallback = 10,
                       .min = 1,
                       .max = LETTERS_MAX,
                       .help = "The most letters to reply.",
                       .if_omitted = "10"},
};

static void reply_letter_value(struct call *call, const struct letter *letter)
{
    struct buffer value = {0};
    struct tree_entry piece;
    for (uint32_t rank = 0;
         tree_range(call->view, &letter->pieces, rank, 1, &piece) && rank < letter->pieces.count;
         rank++) {
        struct text_copy copy;
        struct bytes text = text_fetch(call->view, piece.item, &copy);
        buffer_append(&value, text.data, text.size);
    }
    reply_field_text(call->reply, "value",
                     letter->has_value ? buffer_from(&value, 0) : (struct bytes){0});
    call->reply->out->failed |= value.failed;
    buffer_free(&value);
}

static void reply_letter(struct call *call, shm_ref ref)
{
    struct reply *reply = call->reply;
    struct letter copy;
    const struct letter *letter = view_fetch(call->view, ref, sizeof copy, &copy);
    struct text_copy text;
    reply_map(reply, letter->part ? 9 : 8);
    reply_field_integer(reply, "id", letter->id);
    reply_field_text(reply, "partition", text_fetch(call->view, letter->partition, &text));
    reply_field_integer(reply, "offset", letter->offset);
    reply_field_text(reply, "reason", text_fetch(call->view, letter->reason, &text));
    reply_field_integer(reply, "rejected", letter->rejected_ms);
    reply_field_text(reply, "key", text_fetch(call->view, letter->key, &text));
    reply_letter_value(call, letter);
    reply_field_integer(reply, "time", letter->time_ms);
    if (!letter->part)
        return;
    struct letter_part part_copy;
    const struct letter_part *part =
        view_fetch(call->view, letter->part, sizeof part_copy, &part_copy);
    reply_word(reply, "part");
    reply_map(reply, 3);
    reply_field_integer(reply, "first", part->first);
    reply_field_integer(reply, "last", part->last);
    reply_field_integer(reply, "mark", part->mark);
}

static hotshelf_status letters(struct call *call)
{
    const union arg *args = call->request->args;
    struct source copy;
    const struct source *source = source_fetch(call, &copy);
    if (!source)
        return source_refuse_unknown(call);
    uint32_t total = source->letters.count;
    uint32_t first = MIN(letter_rank(call->view, source, args[LETTERS_AFTER].number + 1), total);
    uint32_t count = (uint32_t)MIN(total - first, args[LETTERS_COUNT].number);
    reply_list(call->reply, count);
    struct tree_entry entry;
    for (uint32_t i = 0; i < count && reply_yield(call->reply) &&
                         tree_range(call->view, &source->letters, first + i, 1, &entry);
         i++)
        reply_letter(call, entry.item);
    return HOTSHELF_OK;
}

const struct command source_letters = {
    .name = "SOURCE.LETTERS",
    .opcode = 0x0708,
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    PARAMS(letters_params),
    .run = letters,
    .help = "Replies a source's dead letters, oldest first.",
    .example = "SOURCE.LETTERS feed COUNT 5",
};

#define ID_PARAM .name = "id", .type = PARAM_INTEGER, .min = 1, .max = LETTER_ID_MAX

enum { REPLAY_ID = 1 };

static const struct param replay_params[] = {
    SOURCE_PARAM,
    [REPLAY_ID] = {ID_PARAM, .help = "The dead letter."},
    {.name = "count",
     NESTED_LIST,
     .syntax = "[count command argument...]...",
     .help = "The commands that it now stands for, each after the number of its own words.",
     .if_omitted = "the letter goes, and nothing else changes"},
};

static hotshelf_status replay(struct call *call)
{
    const union arg *args = call->request->args;
    struct letter_removed fact = {args[SOURCE].text, args[REPLAY_ID].number};
    const struct source *source = source_named(&call->writer->state, fact.source);
    if (!source || !letter_find(call->view, source, fact.id))
        return REFUSE(call, HOTSHELF_NOT_FOUND, "source %s has no dead letter %" PRId64,
                      QUOTE(fact.source), fact.id);
    hotshelf_status status = writer_emit(call, HEAP_DELETE, &letter_removed, &fact);
    if (status || (status = nested_run(call, EVERY_SLOT, UNSET, UNSET)))
        return status;
    return reply_ok(call->reply);
}

const struct command source_replay = {
    .name = "SOURCE.REPLAY",
    .opcode = 0x0709,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_LOCAL,
    PARAMS(replay_params),
    .run = WRITER_ONLY(replay),
    .help = "Removes a dead letter and runs commands in its place, all or nothing.",
    .example = "SOURCE.REPLAY feed 1 4 ZINCRBY seen 1 east",
};

static const struct param id_column[] = {{ID_PARAM, .help = "A dead letter."}};

static const struct param discard_params[] = {
    SOURCE_PARAM,
    {.name = "id", .type = PARAM_LIST, .min = 1, COLUMNS(id_column), .help = "Up to 10,000 ids."},
};

static hotshelf_status discard(struct call *call)
{
    const struct request *request = call->request;
    struct letter_removed fact = {request->args[SOURCE].text};
    const struct source *source = source_named(&call->writer->state, fact.source);
    if (!source)
        return source_refuse_unknown(call);
    uint32_t before = source->letters.count;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < request->item_count && !status; i++) {
        fact.id = request_item(request, i, 0).number;
        if (letter_find(call->view, source, fact.id))
            status = writer_emit(call, HEAP_DELETE, &letter_removed, &fact);
    }
    reply_integer(call->reply, before - source->letters.count);
    return status;
}

const struct command source_discard = {
    .name = "SOURCE.DISCARD",
    .opcode = 0x070a,
    .flags = COMMAND_WRITE | COMMAND_MANY,
    .route = ROUTE_LOCAL,
    PARAMS(discard_params),
    .run = WRITER_ONLY(discard),
    .help = "Removes dead letters without applying them, and replies how many there were.",
    .example = "SOURCE.DISCARD feed 2 3",
};
