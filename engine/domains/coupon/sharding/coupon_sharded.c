#include "engine/domains/coupon/sharding/coupon_sharded.h"

#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/domains/coupon/model/wallet_facts.h"
#include "engine/domains/coupon/sharding/borrowing.h"
#include "engine/domains/coupon/sharding/coupon_news.h"
#include "engine/domains/coupon/sharding/lending.h"
#include "engine/domains/coupon/sharding/scope_news.h"
#include "engine/domains/coupon/sharding/wallet_move.h"

static const struct record_handler handlers[] = {
    {MESSAGE_NEWS, &coupon_stated, coupon_take_stated},
    {MESSAGE_NEWS, &coupon_gone, coupon_take_gone},
    {MESSAGE_NEWS, &stock_ordered, borrowing_take_order, .is_for_catalog_too = true},
    {MESSAGE_NEWS, &scope_marked, scope_take_mark},
    {MESSAGE_NEWS, &scope_listed, scope_take_name},
    {MESSAGE_NEWS, &rule_stated, scope_take_rule},
    {MESSAGE_REPORT, &stock_reported, lending_take_report},
    {MESSAGE_PAGE, &wallet_left, wallet_take_left},
    {MESSAGE_PAGE, &entry_arrived, wallet_take_entry},
    {MESSAGE_PAGE, &order_arrived, wallet_take_order},
    {MESSAGE_PAGE, &user_blocked},
};

const struct sharded_form coupon_sharded_form = {
    HANDLERS(handlers),
    .list = coupons_list,
    .before_news = lending_end_gathering,
    .put_news = coupon_put_news,
    .put_report = borrowing_put_report,
    .drop_unlisted = coupons_drop_unlisted,
    .key_indexes = wallet_key_indexes,
    .note = wallet_note_fact,
    .put_item = wallet_put_user,
    .drop_key = wallet_drop_user,
};
