/*
 * A row is a grant, which is stored or brought up to date, or a count of claims that covers
 * forgotten grants. The counts include the grants, and so are written after them. Memory holds
 * only a record for each coupon.
 */
#include "engine/domains/coupon/model/coupon_constants.h"
#include "net/client/shards/routing.h"
#include "net/connectors/coupons/coupon_files.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

#define BIT(column) (1U << GRANT_COLUMN_##column)
#define ALL_COLUMNS ((1U << GRANT_COLUMNS) - 1)
#define DIFFERENCES_SHOWN 10

struct known_coupon {
    struct bytes name;
    bool is_refused;
    int64_t stock, left;
    int64_t rows, new_rows; /* of grants; the second is counted only if the first is over `left` */
    uint64_t line;          /* the first that names it */
};

struct grants {
    GHashTable *coupons;
    int64_t now_ms;
    struct row_digests digests;
    struct row_digest in_flight[PIPELINE_DEPTH]; /* while the stock is checked */
    int64_t counts_state;                        /* the sort of count being written, or zero */
    bool has_counts[ROW_OVERALL + 1];
    uint64_t outcomes[PUT_DIFFERS + 1];
    int64_t counted;
};

static void prepare(struct import *import)
{
    struct grants *grants = import->own;
    grants->coupons = coupon_files_new_table();
    grants->now_ms = import_ask_time(import);
    import->file.is_large = true;
    import_set_columns(import, coupon_files_grant, GRANT_COLUMNS);
}

static int64_t number_in(const struct import *import, size_t column)
{
    return import->values[column].integer;
}

static struct known_coupon *coupon_of_row(struct import *import)
{
    struct grants *grants = import->own;
    struct bytes name = import_text(import, GRANT_COLUMN_COUPON);
    struct known_coupon *coupon = g_hash_table_lookup(grants->coupons, &name);
    if (coupon)
        return coupon;
    coupon = coupon_files_add(grants->coupons, name, sizeof *coupon);
    coupon->line = import->file.line;
    hotshelf *handle = import->pipeline.handle;
    const hotshelf_value args[] = {words_arg(name), import->values[GRANT_COLUMN_USER],
                                   typed_word("CHECK")};
    int result = hotshelf_call(handle, "COUPON.PUT", args, COUNT_OF(args), NULL);
    coupon->is_refused = result > 0;
    if (coupon->is_refused)
        row_file_fault(&import->file, GRANT_COLUMN_COUPON, "%s%s", hotshelf_message(handle),
                       result == HOTSHELF_NOT_FOUND ? "; import the coupons first" : "");
    const hotshelf_value *info = result > 0 ? NULL : IMPORT_ASK(import, "COUPON.INFO", args[0]);
    if (info) {
        coupon->stock = decoded_integer(info, "stock");
        coupon->left = decoded_integer(info, "left");
    }
    return coupon;
}

/* The columns that a row in each state may have, beyond its user, coupon and state. */
static uint32_t columns_allowed(int64_t state)
{
    const uint32_t of_grant = BIT(ID) | BIT(CLAIMED) | BIT(EXPIRES) | BIT(REQUEST) | BIT(CLAIMS);
    const uint32_t of_count = BIT(CLAIMED) | BIT(CLAIMS) | BIT(CLAIMS_THAT_DAY);
    const uint32_t allowed[ROW_OVERALL + 1] = {
        [HOTSHELF_GRANT_READY] = of_grant,
        [HOTSHELF_GRANT_HELD] = of_grant | BIT(ORDER) | BIT(HELD_UNTIL),
        [HOTSHELF_GRANT_USED] = of_grant | BIT(ORDER) | BIT(ENDED),
        [HOTSHELF_GRANT_EXPIRED] = of_grant | BIT(ENDED),
        [HOTSHELF_GRANT_REVOKED] = of_grant | BIT(ENDED),
        [ROW_FORGOTTEN] = of_count,
        [ROW_OVERALL] = of_count | BIT(CLAIMS_USED),
    };
    return BIT(USER) | BIT(COUPON) | BIT(STATE) | allowed[state];
}

static void check_columns(struct import *import, int64_t state)
{
    const char *word = coupon_files_grant[GRANT_COLUMN_STATE].choices[state];
    uint32_t allowed = columns_allowed(state);
    uint32_t needed = state == HOTSHELF_GRANT_HELD ? BIT(ORDER) | BIT(HELD_UNTIL)
                      : state >= ROW_FORGOTTEN     ? BIT(CLAIMS)
                                                   : 0;
    if (import_has(import, GRANT_COLUMN_CLAIMS_THAT_DAY))
        needed |= BIT(CLAIMED);
    for (int i = 0; i < GRANT_COLUMNS; i++) {
        if (import_has(import, (size_t)i) && !(allowed >> i & 1))
            row_file_fault(&import->file, i, "it must be empty in a row whose state is %s", word);
        else if (!import_has(import, (size_t)i) && needed >> i & 1)
            row_file_fault(&import->file, i,
                           "it is empty, and this row, whose state is %s, needs it", word);
    }
}

/* The server's time is known to a second, so this is a little stricter than COUPON.PUT. */
static void check_times(struct import *import, int64_t state)
{
    const struct grants *grants = import->own;
    static const int past[] = {GRANT_COLUMN_CLAIMED, GRANT_COLUMN_ENDED};
    for (size_t i = 0; i < COUNT_OF(past); i++)
        if (number_in(import, (size_t)past[i]) > grants->now_ms + PUT_AHEAD_MAX_MS)
            row_file_fault(&import->file, past[i], "%s is in the future; is --zone right?",
                           decoded_time(number_in(import, (size_t)past[i])).text);
    int later = state == HOTSHELF_GRANT_READY ? GRANT_COLUMN_EXPIRES : GRANT_COLUMN_ENDED;
    if (import_has(import, (size_t)later) &&
        number_in(import, (size_t)later) < number_in(import, GRANT_COLUMN_CLAIMED))
        row_file_fault(&import->file, later, "%s is before the grant was claimed",
                       decoded_time(number_in(import, (size_t)later)).text);
}

static void note(struct import *import, uint32_t key, uint32_t rest)
{
    struct row_digest digest = import_digest(import, key, rest);
    row_digests_add(&((struct grants *)import->own)->digests, import->file.text.size, &digest);
}

static uint32_t key_of_grant(const struct import *import)
{
    return import_has(import, GRANT_COLUMN_ID) ? BIT(USER) | BIT(ID)
                                               : BIT(USER) | BIT(COUPON) | BIT(REQUEST);
}

static void check_grant(struct import *import, struct known_coupon *coupon)
{
    bool has_id = import_has(import, GRANT_COLUMN_ID);
    bool has_request = import_has(import, GRANT_COLUMN_REQUEST);
    if (!has_id && !has_request)
        row_file_fault(&import->file, GRANT_COLUMN_ID,
                       "a grant needs an id or a request, or a second run would store it again");
    if (import_has(import, GRANT_COLUMN_CLAIMS) && number_in(import, GRANT_COLUMN_CLAIMS) != 1)
        row_file_fault(&import->file, GRANT_COLUMN_CLAIMS, "a grant is one claim; give each a row");
    if (has_id || has_request)
        note(import, key_of_grant(import), ALL_COLUMNS);
    if (has_id && has_request)
        note(import, BIT(USER) | BIT(COUPON) | BIT(REQUEST), BIT(ID));
    coupon->rows++;
}

static void check_count(struct import *import, const struct known_coupon *coupon, int64_t state)
{
    int64_t claims = number_in(import, GRANT_COLUMN_CLAIMS);
    for (int i = GRANT_COLUMN_CLAIMS_THAT_DAY; i <= GRANT_COLUMN_CLAIMS_USED; i++)
        if (number_in(import, (size_t)i) > claims)
            row_file_fault(&import->file, i, "it is more than the row's %" PRId64 " claims",
                           claims);
    if (claims > coupon->stock && !coupon->is_refused)
        row_file_fault(&import->file, GRANT_COLUMN_CLAIMS,
                       "the coupon's whole stock is only %" PRId64, coupon->stock);
    if (state == ROW_OVERALL && routing_router(import->pipeline.handle))
        row_file_fault(&import->file, GRANT_COLUMN_STATE,
                       "a sharded cluster cannot take an overall count; leave the row out, and "
                       "lower the coupon's stock by the claims that no other row has");
    note(import, BIT(COUPON) | BIT(STATE) | (state == ROW_OVERALL ? 0 : BIT(USER)), ALL_COLUMNS);
    ((struct grants *)import->own)->has_counts[state] = true;
}

static void check_row(struct import *import)
{
    struct known_coupon *coupon = coupon_of_row(import);
    int64_t state = number_in(import, GRANT_COLUMN_STATE);
    check_columns(import, state);
    check_times(import, state);
    if (state >= ROW_FORGOTTEN)
        check_count(import, coupon, state);
    else
        check_grant(import, coupon);
}

static void drain_digests(struct import *import, row_digest_visitor *visit)
{
    int error = row_digests_drain(&((struct grants *)import->own)->digests, visit, import);
    import->file.line = 0;
    if (error)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN, "there is no room to check it in %s: %s",
                       g_get_tmp_dir(), strerror(error));
}

static void check_repeat(const struct row_digest *digest, const struct row_digest *first,
                         void *context)
{
    struct import *import = context;
    import->file.line = digest->line;
    if (digest->rest != first->rest)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN,
                       "its user has the same id, request or count on line %" PRIu64
                       ", with other values",
                       first->line);
}

static hotshelf_value *add_option(const struct import *import, hotshelf_value *end,
                                  const char *keyword, size_t column)
{
    if (!import_has(import, column))
        return end;
    end[0] = typed_word(keyword);
    end[1] = column == GRANT_COLUMN_STATE ? typed_word(grant_state_words[number_in(import, column)])
                                          : import->values[column];
    return end + 2;
}

/* An exported row is complete, so an empty expiry means none, not the coupon's. */
static bool send_grant(struct import *import, bool checks)
{
    hotshelf_value args[2 * GRANT_COLUMNS] = {import->values[GRANT_COLUMN_COUPON],
                                              import->values[GRANT_COLUMN_USER]};
    if (import->is_exported && !import_has(import, GRANT_COLUMN_EXPIRES))
        import->values[GRANT_COLUMN_EXPIRES] = typed_word("-");
    hotshelf_value *end = add_option(import, args + 2, "GRANT", GRANT_COLUMN_ID);
    end = add_option(import, end, "STATE", GRANT_COLUMN_STATE);
    end = add_option(import, end, "CLAIMED", GRANT_COLUMN_CLAIMED);
    end = add_option(import, end, "EXPIRES", GRANT_COLUMN_EXPIRES);
    end = add_option(import, end, "ORDER", GRANT_COLUMN_ORDER);
    end = add_option(import, end, "ENDED", GRANT_COLUMN_ENDED);
    end = add_option(import, end, "ID", GRANT_COLUMN_REQUEST);
    end = add_option(import, end, "UNTIL", GRANT_COLUMN_HELD_UNTIL);
    *end++ = typed_word(checks ? "CHECK" : "UPDATE");
    return pipeline_send(&import->pipeline, "COUPON.PUT", args, (size_t)(end - args),
                         import->file.line);
}

/* Here a digest's `rest` is the address of its coupon. */
static void ask_if_new(struct import *import)
{
    struct grants *grants = import->own;
    struct known_coupon *coupon = coupon_of_row(import);
    if (number_in(import, GRANT_COLUMN_STATE) >= ROW_FORGOTTEN || coupon->rows <= coupon->left ||
        !send_grant(import, true))
        return;
    struct row_digest *digest = &grants->in_flight[(import->pipeline.sent - 1) % PIPELINE_DEPTH];
    *digest = import_digest(import, key_of_grant(import), 0);
    digest->rest = (uintptr_t)coupon;
}

static int note_if_new(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t line)
{
    struct import *import = OWNER_OF(pipeline, struct import, pipeline);
    struct grants *grants = import->own;
    int status = pipeline_refusal(pipeline, reply, line);
    if (status == 0 && reply->integer == PUT_STORED)
        row_digests_add(&grants->digests, import->file.text.size,
                        &grants->in_flight[(pipeline->received - 1) % PIPELINE_DEPTH]);
    return status;
}

static void count_new(const struct row_digest *digest, const struct row_digest *first,
                      void *context)
{
    (void)context;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ((struct known_coupon *)(uintptr_t)digest->rest)->new_rows += digest == first;
}

static gboolean may_lack_stock(void *key, void *value, void *context)
{
    (void)value;
    (void)context;
    const struct known_coupon *coupon = key;
    return coupon->rows > coupon->left;
}

static void check_stock(void *key, void *value, void *context)
{
    (void)value;
    const struct known_coupon *coupon = key;
    struct row_file *file = context;
    file->line = coupon->line;
    if (coupon->new_rows > coupon->left)
        row_file_fault(file, GRANT_COLUMN_COUPON,
                       "the file has %" PRId64 " new grants of %s, of which %" PRId64 " are left",
                       coupon->new_rows, QUOTE(coupon->name), coupon->left);
}

/* An earlier run may have stored some, so a file may well have more grants than are left. */
static void check_all(struct import *import)
{
    struct grants *grants = import->own;
    drain_digests(import, check_repeat);
    if (import->file.faults > 0 || !g_hash_table_find(grants->coupons, may_lack_stock, NULL))
        return;
    import->pipeline.take = note_if_new;
    import_walk(import, "checking the stock", ask_if_new);
    pipeline_drain(&import->pipeline);
    drain_digests(import, count_new);
    g_hash_table_foreach(grants->coupons, check_stock, &import->file);
    import->file.line = 0;
}

static void write_row(struct import *import)
{
    if (number_in(import, GRANT_COLUMN_STATE) < ROW_FORGOTTEN)
        send_grant(import, false);
}

static void write_count(struct import *import)
{
    const struct grants *grants = import->own;
    if (number_in(import, GRANT_COLUMN_STATE) != grants->counts_state)
        return;
    hotshelf_value args[GRANT_COLUMNS] = {import->values[GRANT_COLUMN_COUPON],
                                          import->values[GRANT_COLUMN_CLAIMS]};
    hotshelf_value *end = grants->counts_state == ROW_OVERALL
                              ? add_option(import, args + 2, "USED", GRANT_COLUMN_CLAIMS_USED)
                              : add_option(import, args + 2, "USER", GRANT_COLUMN_USER);
    if (import_has(import, GRANT_COLUMN_CLAIMS_THAT_DAY)) {
        end = add_option(import, end, "DAY", GRANT_COLUMN_CLAIMED);
        *end++ = import->values[GRANT_COLUMN_CLAIMS_THAT_DAY];
    }
    pipeline_send(&import->pipeline, "COUPON.PUTCOUNT", args, (size_t)(end - args),
                  import->file.line);
}

static void write_rest(struct import *import)
{
    struct grants *grants = import->own;
    for (int64_t state = ROW_FORGOTTEN; state <= ROW_OVERALL && pipeline_drain(&import->pipeline);
         state++) {
        grants->counts_state = state;
        if (grants->has_counts[state])
            import_walk(import, "writing the counts", write_count);
    }
}

static void take(struct import *import, const hotshelf_value *reply, uint64_t line)
{
    struct grants *grants = import->own;
    if (grants->counts_state) {
        grants->counted += reply->integer;
        return;
    }
    int64_t outcome = CLAMP(reply->integer, PUT_KNOWN, PUT_DIFFERS);
    if (grants->outcomes[outcome]++ < DIFFERENCES_SHOWN && outcome == PUT_DIFFERS)
        cli_error(CLI_OK, "line %" PRIu64 ": the server has this grant otherwise, and keeps it so",
                  line);
}

static int report(struct import *import)
{
    const struct grants *grants = import->own;
    const uint64_t *outcomes = grants->outcomes;
    printf("grants stored: %" PRIu64 "; updated: %" PRIu64 "; the same: %" PRIu64
           "; different, and left alone: %" PRIu64,
           outcomes[PUT_STORED], outcomes[PUT_UPDATED], outcomes[PUT_KNOWN], outcomes[PUT_DIFFERS]);
    if (grants->has_counts[ROW_FORGOTTEN] || grants->has_counts[ROW_OVERALL])
        printf("; forgotten ones counted: %" PRId64, grants->counted);
    putchar('\n');
    return CLI_OK;
}

static void release(struct import *import)
{
    struct grants *grants = import->own;
    row_digests_free(&grants->digests);
    g_hash_table_unref(grants->coupons);
}

const struct importer import_grants = {"grants",  NULL,       sizeof(struct grants),
                                       prepare,   check_row,  check_all,
                                       write_row, write_rest, take,
                                       report,    release};
