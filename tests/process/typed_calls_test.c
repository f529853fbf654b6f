/* The typed calls give the same answers connected, attached and embedded. */
#include "support/servers.h"

TestSuite(typed_calls, .timeout = 300);

#define S hotshelf_str

static void expect_null_scores(hotshelf *handle)
{
    expect_ok(handle, "BOARD.DEFINE pace ORDER asc SCALE 6 SCORE 1/score");
    hotshelf_decimal score = {0};
    cr_assert_eq(hotshelf_board_record(handle, S("pace"), S("idle"), S("score"), score, &score), 0);
    hotshelf_standing standing;
    cr_assert_eq(hotshelf_board_rank(handle, S("pace"), S("idle"), &standing), 0);
    hotshelf_row row;
    cr_assert_eq(hotshelf_board_top(handle, S("pace"), &row, 1, NULL), 0);
    cr_assert_not(hotshelf_has_score(score) || hotshelf_has_score(standing.score) ||
                  hotshelf_has_score(row.score));
}

static void erase_and_drop(hotshelf *handle)
{
    size_t count;
    expect_ok(handle, "TODO.DEFINE brief");
    expect_ok(handle, "TODO.ADD eve brief r");
    expect_ok(handle, "TODO.ADD fay brief r");
    cr_assert_eq(hotshelf_user_erase(handle, S("eve")), 0);
    cr_assert(hotshelf_todo_list(handle, S("eve"), NULL, 0, &count) == 0 && count == 0);
    cr_assert(hotshelf_todo_list(handle, S("fay"), NULL, 0, &count) == 0 && count == 1);
    cr_assert_eq(hotshelf_todo_drop(handle, S("brief")), 0);
    cr_assert(hotshelf_todo_list(handle, S("fay"), NULL, 0, &count) == 0 && count == 0);
    cr_assert_eq(hotshelf_todo_drop(handle, S("brief")), HOTSHELF_NOT_FOUND);
}

static void use_board_jobs(hotshelf *handle)
{
    size_t count;
    hotshelf_standing standing;
    expect_ok(handle, "BOARD.RECORD b a GROUP north METRICS score 0");
    cr_assert_eq(hotshelf_board_freeze(handle, S("b"), 0), 0);
    expect_ok(handle, "BOARD.RECORD b z GROUP south METRICS score 0");
    hotshelf_group group;
    cr_assert(hotshelf_board_groups(handle, S("b"), &group, 1, &count) == 0 && count == 1);
    cr_assert_eq(hotshelf_board_thaw(handle, S("b")), 0);
    cr_assert(hotshelf_board_groups(handle, S("b"), &group, 1, &count) == 0 && count == 2);
    cr_assert(is_text(group.name, "north") && group.members == 1);
    cr_assert_eq(hotshelf_board_ban(handle, S("b"), S("z")), 0);
    cr_assert(hotshelf_board_rank(handle, S("b"), S("a"), &standing) == 0 && standing.total == 1);
    cr_assert_eq(hotshelf_board_unban(handle, S("b"), S("z")), 0);
    cr_assert_eq(expect_ok(handle, "BOARD.RECORD b z METRICS score 1")->type, HOTSHELF_DECIMAL);

    expect_ok(handle, "BOARD.DEFINE months PERIOD month KEEP 10000 SCALE 0");
    hotshelf_decimal score;
    cr_assert_eq(hotshelf_board_amend(handle, S("months"), S("a"), S("1999-12"), S("score"),
                                      (hotshelf_decimal){7, 0}, &score),
                 0);
    hotshelf_past_standing past[2];
    cr_assert_eq(hotshelf_board_history(handle, S("months"), S("a"), past, 2, &count), 0);
    cr_assert(count == 1 && score.units == 7 && past[0].standing.score.units == 7 &&
              past[0].standing.rank == 1 && is_text(past[0].period, "1999-12") &&
              !past[0].group.data);
}

static void check_typed_calls(hotshelf *handle)
{
    expect_ok(handle, "TODO.DEFINE fine LEVEL blocking BLOCKS grab PRIORITY 7");
    hotshelf_todo todo;
    size_t count;
    cr_assert_eq(hotshelf_todo_add(handle, S("d"), S("fine"), S("f1"), &todo), 0);
    cr_assert(todo.level == HOTSHELF_BLOCKING && todo.state == HOTSHELF_TODO_OPEN &&
              todo.priority == 7);
    cr_assert(todo.version == 1 && todo.due == HOTSHELF_NO_TIME && todo.created > 0 &&
              !todo.data.data);
    cr_assert_eq(hotshelf_todo_add(handle, S("d"), S("fine"), S("f2"), NULL), 0);
    cr_assert_eq(hotshelf_todo_gate(handle, S("d"), S("grab"), &todo, 1, &count), 0);
    cr_assert(count == 2 && is_text(todo.ref, "f1"));
    /* The arguments point into the last reply. */
    cr_assert_eq(hotshelf_todo_done(handle, todo.user, todo.kind, todo.ref, &todo), 0);
    cr_assert(todo.state == HOTSHELF_TODO_DONE && todo.ended >= todo.created);
    cr_assert_eq(hotshelf_todo_list(handle, todo.user, &todo, 1, &count), 0);
    cr_assert(count == 1 && is_text(todo.user, "d") && is_text(todo.ref, "f2"));

    expect_ok(handle, "BOARD.DEFINE b SCALE 2");
    hotshelf_decimal score;
    cr_assert_eq(hotshelf_board_record(handle, S("b"), S("a"), S("score"),
                                       (hotshelf_decimal){15, 1}, &score),
                 0);
    cr_assert(score.units == 150 && score.scale == 2);
    cr_assert_eq(
        hotshelf_board_record(handle, S("b"), S("z"), S("score"), (hotshelf_decimal){2, 0}, NULL),
        0);
    hotshelf_standing standing;
    cr_assert_eq(hotshelf_board_rank(handle, S("b"), S("a"), &standing), 0);
    cr_assert(standing.rank == 2 && standing.total == 2 && standing.score.units == 150);
    hotshelf_row rows[3];
    cr_assert_eq(hotshelf_board_top(handle, S("b"), rows, 3, &count), 0);
    cr_assert(count == 2 && is_text(rows[0].member, "z") && rows[1].rank == 2);
    cr_assert_eq(hotshelf_board_rank(handle, S("b"), S("x"), NULL), HOTSHELF_NOT_FOUND);
    cr_assert_str_eq(hotshelf_message(handle), "NOT_FOUND board 'b' has no member 'x'");
    use_board_jobs(handle);
    erase_and_drop(handle);
    cr_assert(hotshelf_has_score(score) && hotshelf_has_score(rows[0].score));
    expect_null_scores(handle);

    expect_ok(handle, "COUPON.DEFINE c STOCK 1 AMOUNT 5");
    for (int try = 0; try < 2; try++) {
        hotshelf_grant grant;
        cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("r1"), &grant), 0);
        cr_assert(grant.id == 1 && grant.state == HOTSHELF_GRANT_READY && is_text(grant.user, "u"));
    }
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("v"), (hotshelf_bytes){0}, NULL),
                 HOTSHELF_SOLD_OUT);
}

Test(typed_calls, typed_calls_agree_on_every_way_in)
{
    on_each_way(check_typed_calls);
}

static void check_typed_page(hotshelf *handle)
{
    hotshelf_offer offers[3];
    size_t count;
    cr_assert(hotshelf_coupon_page(handle, S("s"), S("u"), offers, 3, &count) == 0 && count == 0);
    expect_ok(handle, "COUPON.DEFINE a STOCK 2 AMOUNT 5 MINSPEND 7");
    expect_ok(handle, "COUPON.DEFINE b STOCK 9 PERCENT 12.5 CAP 8 TYPE shipping DATA hi PRIORITY 1 "
                      "END 9999999999999");
    expect_ok(handle, "COUPON.SCOPE a STORES ALL");
    expect_ok(handle, "COUPON.SCOPE b STORES 1 b");
    hotshelf_grant grant;
    hotshelf_grant_of(expect_ok(handle, "COUPON.CLAIM a u"), &grant);
    cr_assert(grant.id == 1 && grant.expires == HOTSHELF_NO_TIME && !grant.order.data);

    cr_assert_eq(hotshelf_coupon_page(handle, S("b"), grant.user, offers, 3, &count), 0);
    const hotshelf_offer *a = &offers[1];
    const hotshelf_offer *b = &offers[0];
    cr_assert(count == 2 && is_text(a->coupon, "a") && is_text(b->coupon, "b"));
    cr_assert(a->type == HOTSHELF_COUPON_STORE && a->amount == 5 && a->percent.units == 0 &&
              a->cap == HOTSHELF_NO_MONEY && a->minspend == 7 && a->end == HOTSHELF_NO_TIME);
    cr_assert(!a->data.data && a->left == 1 && a->status == HOTSHELF_USER_LIMIT && a->owned == 1);
    cr_assert(b->type == HOTSHELF_COUPON_SHIPPING && b->amount == HOTSHELF_NO_MONEY &&
              b->percent.units == 1250 && b->percent.scale == 2 && b->cap == 8);
    cr_assert(is_text(b->data, "hi") && b->end == 9999999999999 && b->status == HOTSHELF_OK);

    offers[1].left = -7;
    cr_assert_eq(hotshelf_coupon_page(handle, b->coupon, S("v"), offers, 1, &count), 0);
    cr_assert(count == 2 && offers[1].left == -7, "it writes no more than there is room for");
    cr_assert_eq(hotshelf_coupon_page(handle, S(""), S("u"), NULL, 0, NULL), HOTSHELF_INVALID);
}

Test(typed_calls, a_typed_page_is_the_same_on_every_way_in)
{
    on_each_way(check_typed_page);
}

static void check_typed_cart(hotshelf *handle)
{
    const hotshelf_line lines[] = {{S("milk"), 60}, {S("tea"), 40}};
    hotshelf_cart cart = {S("u"), S("s"), .lines = lines, .line_count = 2};
    hotshelf_discount rows[3];
    size_t count;
    int64_t total;
    cr_assert(hotshelf_coupon_price(handle, &cart, &total, rows, 3, &count) == 0 && count == 1);
    cr_assert(total == 10 && rows[0].grant == 7 && is_text(rows[0].coupon, "c") &&
              !rows[0].why.data);
    cr_assert(rows[0].shares.count == 2 && rows[0].shares.items[1].integer == 4);
    cart.order = S("o");
    cr_assert(hotshelf_coupon_price(handle, &cart, NULL, rows, 3, &count) == 0 && count == 2);
    cr_assert(rows[0].grant == INT64_MAX && is_text(rows[1].why, "stack") && rows[1].discount == 0);
    cr_assert(hotshelf_coupon_quote(handle, &cart, rows, 1, &count) == 0 && count == 2);
    cr_assert(rows[0].discount == 10 && rows[1].discount == 0, "it writes only what fits");
    cart.grants = &(int64_t){7};
    cart.grant_count = 1;
    cr_assert(hotshelf_coupon_price(handle, &cart, NULL, NULL, 0, &count) == 0 && count == 1);
}

static void check_typed_campaign(hotshelf *handle)
{
    expect_ok(handle, "COUPON.DEFINE c STOCK 9 AMOUNT 10 PERUSER 9 KEEP 36500d");
    expect_ok(handle, "COUPON.SCOPE c STORES 1 s");
    expect_ok(handle, "COUPON.EXCLUDE c s wine");
    hotshelf_grant grant = {INT64_MAX,           S("c"), S("u"),          S("o"),
                            HOTSHELF_GRANT_USED, 0,      HOTSHELF_NO_TIME};
    bool stored;
    cr_assert(hotshelf_coupon_put(handle, &grant, 5, S("r"), &stored) == 0 && stored);
    cr_assert(hotshelf_coupon_put(handle, &grant, 5, S("r"), &stored) == 0 && !stored);
    cr_assert_eq(hotshelf_grant_ended(expect_ok(handle, "COUPON.CLAIM c u ID r")), 5);
    grant = (hotshelf_grant){7, S("c"), S("u"), .claimed = 9, .expires = HOTSHELF_NO_TIME};
    cr_assert_eq(hotshelf_coupon_put(handle, &grant, HOTSHELF_NO_TIME, (hotshelf_bytes){0}, NULL),
                 0);
    check_typed_cart(handle);

    hotshelf_scope_page page;
    int64_t cursor = 0;
    cr_assert(hotshelf_coupon_scope_of(handle, S("c"), &cursor, &page) == 0 && cursor == 0);
    cr_assert(is_text(page.stores.items[0].bytes, "s") &&
              is_text(page.products.items[0].bytes, "*"));
    cr_assert(page.included.count == 0 &&
              is_text(page.excluded.items[0].list.items[1].bytes, "wine"));

    cr_assert_eq(hotshelf_coupon_block(handle, S("u"), 3600000), 0);
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("x"), NULL), HOTSHELF_BLOCKED);
    cr_assert_eq(hotshelf_coupon_unblock(handle, S("u")), 0);
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("x"), NULL), 0);
    cr_assert_eq(hotshelf_coupon_expire(handle, S("c"), 9999999999999), 0);
    cr_assert_eq(hotshelf_coupon_revoke(handle, S("u"), 7, &grant), 0);
    cr_assert(grant.state == HOTSHELF_GRANT_REVOKED && grant.expires == 9999999999999);
    cr_assert_eq(hotshelf_coupon_revoke(handle, S("u"), INT64_MAX, NULL), HOTSHELF_USED);
}

Test(typed_calls, typed_calls_run_a_campaign_on_every_way_in)
{
    on_each_way(check_typed_campaign);
}
