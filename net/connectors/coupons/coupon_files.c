#include "net/connectors/coupons/coupon_files.h"

#include "engine/domains/coupon/model/coupon_constants.h"
#include "shm/containers/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MONEY COLUMN_INTEGER, .is_exact = true, .max = COUPON_NUMBER_MAX
#define COUNT(least) COLUMN_INTEGER, .min = (least), .max = COUPON_NUMBER_MAX

/* The position of each is its meaning, but for a multiple of the number of meanings. */
static const char *const no_and_yes[] = {"no", "yes", "false", "true", "0", "1", "n", "y", NULL};
static const char *const pauses[] = {"no", "yes", "all", "0", "1", "2", "false", "true", NULL};

const struct file_column coupon_files_coupon[COUPON_COLUMNS] = {
    {"coupon", COLUMN_NAME, .is_required = true, .is_key = true},
    {"stock", COUNT(0), .is_required = true},
    {"amount", MONEY, .synonyms = WORDS_OF("value", "discount", "面额")},
    {"percent", COLUMN_DECIMAL, .is_percent = true, .max = COUPON_PERCENT_SCALE},
    {"cap", MONEY, .synonyms = WORDS_OF("max", "maximum", "封顶")},
    {"minspend", MONEY, .synonyms = WORDS_OF("min", "minimum", "threshold", "门槛")},
    {"type", COLUMN_CHOICE, .choices = coupon_type_words, .synonyms = WORDS_OF("类型")},
    {"peruser", COUNT(1), .synonyms = WORDS_OF("limit", "限领")},
    {"perday", COUNT(1), .synonyms = WORDS_OF("daily")},
    {"daystock", COUNT(1)},
    {"zone", COLUMN_NAME, .synonyms = WORDS_OF("timezone", "tz")},
    {"start", COLUMN_TIME, .synonyms = WORDS_OF("begin", "begins", "from", "开始")},
    {"end", COLUMN_TIME, .is_deadline = true,
     .synonyms = WORDS_OF("until", "to", "expires", "expiry", "结束", "截止")},
    {"valid", COLUMN_DURATION, .synonyms = WORDS_OF("validity", "有效期")},
    {"onrefund", COLUMN_CHOICE, .choices = coupon_on_refund_words},
    {"priority", COLUMN_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    {"keep", COLUMN_DURATION},
    {"data", COLUMN_TEXT, .max = TEXT_MAX},
    {"audience", COLUMN_CHOICE, .choices = coupon_audience_words},
    {"stack", COLUMN_NAME},
    [COUPON_COLUMN_PAUSED] = {"paused", COLUMN_CHOICE, .choices = pauses},
    {"owner", COLUMN_NAME},
    {"issued", COLUMN_DERIVED, .marks_export = true},
    {"used", COLUMN_DERIVED, .marks_export = true},
};

const struct file_column coupon_files_scope[SCOPE_COLUMNS] = {
    {"coupon", COLUMN_NAME, .is_required = true},
    {"store", COLUMN_NAME, .synonyms = WORDS_OF("shop", "branch", "门店", "店铺")},
    {"product", COLUMN_NAME, .synonyms = WORDS_OF("sku", "item", "article", "商品")},
    {"exclude", COLUMN_CHOICE, .choices = no_and_yes,
     .synonyms = WORDS_OF("exclusion", "except", "排除")},
    {"verbatim", COLUMN_CHOICE, .choices = no_and_yes},
};

static const char *const row_states[] = {"ready",   "held",      "used",    "expired",
                                         "revoked", "forgotten", "overall", NULL};

const struct file_column coupon_files_grant[GRANT_COLUMNS] = {
    {"user", COLUMN_NAME, .is_required = true},
    {"coupon", COLUMN_NAME, .is_required = true},
    {"id", COLUMN_INTEGER, .is_exact = true, .min = 1, .max = INT64_MAX,
     .synonyms = WORDS_OF("grant")},
    {"state", COLUMN_CHOICE, .choices = row_states, .synonyms = WORDS_OF("status", "状态")},
    {"claimed", COLUMN_TIME, .synonyms = WORDS_OF("created", "issued", "received", "领取")},
    {"expires", COLUMN_TIME, .is_deadline = true,
     .synonyms = WORDS_OF("expiry", "expiration", "valid", "到期", "过期", "有效期")},
    {"order", COLUMN_NAME, .synonyms = WORDS_OF("订单")},
    {"ended", COLUMN_TIME, .synonyms = WORDS_OF("used", "redeemed", "核销", "使用")},
    {"request", COLUMN_NAME},
    {"held_until", COLUMN_TIME},
    {"claims", COUNT(0), .marks_export = true},
    {"claims_that_day", COUNT(0)},
    {"claims_used", COUNT(0)},
};

static guint hash_name(const void *record)
{
    const struct bytes *name = record;
    return (guint)XXH3_64bits(name->data, name->size);
}

static gboolean are_one_name(const void *a, const void *b)
{
    return bytes_equal(*(const struct bytes *)a, *(const struct bytes *)b);
}

GHashTable *coupon_files_new_table(void)
{
    return g_hash_table_new_full(hash_name, are_one_name, g_free, NULL);
}

void *coupon_files_add(GHashTable *table, struct bytes name, size_t size)
{
    struct bytes *record = g_malloc0(size + name.size);
    *record = bytes_keep(&(char *){(char *)record + size}, name);
    g_hash_table_add(table, record);
    return record;
}
