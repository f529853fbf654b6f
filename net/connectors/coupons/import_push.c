/* A row is a user to give a coupon to. The request's ID is what makes a second run harmless. */
#include "net/connectors/coupons/coupon_files.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

struct push {
    int64_t left;
    uint64_t lacking; /* users who have no grant of the coupon */
    uint64_t outcomes[STATUSES];
};

static const struct file_column columns[] = {
    {"user", COLUMN_NAME, .is_required = true, .is_key = true}};

static void prepare(struct import *import)
{
    import_set_columns(import, columns, COUNT_OF(columns));
    const hotshelf_value *info = IMPORT_ASK(import, "COUPON.INFO", typed_word(import->subject));
    if (!info)
        return;
    ((struct push *)import->own)->left = decoded_integer(info, "left");
    if (decoded_integer(info, "paused"))
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN, "coupon %s is paused",
                       QUOTE(bytes_of(import->subject)));
}

static void count_lacking(struct import *import)
{
    struct push *push = import->own;
    const hotshelf_value *wallet = IMPORT_ASK(import, "COUPON.WALLET", import->values[0],
                                              typed_word("STATE"), typed_word("all"));
    bool has_one = false;
    for (size_t i = 0; wallet && i < wallet->list.count; i++)
        has_one |=
            bytes_equal(decoded_text(&wallet->list.items[i], "coupon"), bytes_of(import->subject));
    push->lacking += !has_one;
}

/* An earlier run may have served some of the users, so a list may well be longer than the stock. */
static void check_all(struct import *import)
{
    const struct push *push = import->own;
    if (import->rows <= (uint64_t)push->left)
        return;
    import_walk(import, "checking the stock", count_lacking);
    if (push->lacking > (uint64_t)push->left)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN,
                       "%" PRIu64 " of its users lack coupon %s, of which %" PRId64 " are left",
                       push->lacking, QUOTE(bytes_of(import->subject)), push->left);
}

static void write_row(struct import *import)
{
    hotshelf_value args[] = {typed_word(import->subject), typed_word("ID"),
                             typed_word(import->request_id), typed_word("USERS"),
                             import->values[0]};
    pipeline_send(&import->pipeline, "COUPON.GIVE", args, COUNT_OF(args), import->file.line);
}

static void take(struct import *import, const hotshelf_value *reply, uint64_t line)
{
    const hotshelf_value *outcome = reply->list.items;
    struct bytes word = decoded_text(outcome, "status");
    hotshelf_status status = is_word(word, "ok") ? HOTSHELF_OK : status_of_error(word);
    ((struct push *)import->own)->outcomes[status]++;
    if (status != HOTSHELF_OK)
        cli_error(CLI_FAILED, "line %" PRIu64 ": %s is refused: %s", line,
                  QUOTE(decoded_text(outcome, "user")), hotshelf_status_word(status));
}

static int report(struct import *import)
{
    const uint64_t *outcomes = ((const struct push *)import->own)->outcomes;
    printf("users who have it from this push: %" PRIu64, outcomes[HOTSHELF_OK]);
    for (hotshelf_status status = HOTSHELF_ERR; status < STATUSES; status++)
        if (outcomes[status] > 0)
            printf("; %s: %" PRIu64, hotshelf_status_word(status), outcomes[status]);
    putchar('\n');
    return outcomes[HOTSHELF_OK] == import->replies ? CLI_OK : CLI_FAILED;
}

const struct importer import_push = {"push",
                                     "coupon",
                                     sizeof(struct push),
                                     prepare,
                                     .check_all = check_all,
                                     .write_row = write_row,
                                     .take = take,
                                     .report = report};
