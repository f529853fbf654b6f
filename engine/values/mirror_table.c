#include "engine/values/mirror_table.h"

#include <stddef.h>

const char *const mirror_table_words[] = {
    "kinds",  "kind_nodes", "todos",   "coupons",          "stock",
    "grants", "refunds",    "limits",  "forgotten_grants", "blocks",
    "boards", "bans",       "periods", "board_rows",       NULL,
};

const char *mirror_type_word(enum mirror_table type)
{
    static const char *const notices[MIRROR_TYPES - MIRROR_TABLES] = {
        "mirror.begun",   "ids.skipped",   "scope.changed", "period.changed",
        "period.follows", "slots.changed", "slots.arrived", "catalog.changed"};
    return type < MIRROR_TABLES ? mirror_table_words[type] : notices[type - MIRROR_TABLES];
}
