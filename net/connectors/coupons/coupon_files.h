/* The files of coupons, scopes and grants, which export writes and import reads. */
#pragma once

#include "net/connectors/files/export.h"
#include "net/connectors/files/import.h"

/* After the name come the options of COUPON.DEFINE, each named after its keyword, up to PAUSED. */
enum coupon_column {
    COUPON_COLUMN_COUPON,
    COUPON_COLUMN_STOCK,
    COUPON_COLUMN_PAUSED = 20,
    COUPON_COLUMN_OWNER,
    COUPON_COLUMN_ISSUED,
    COUPON_COLUMN_USED,
    COUPON_COLUMNS,
};

enum file_pause { FILE_RUNNING, FILE_CLAIMS_PAUSED, FILE_ALL_PAUSED, FILE_PAUSES };

enum scope_column {
    SCOPE_COLUMN_COUPON,
    SCOPE_COLUMN_STORE,
    SCOPE_COLUMN_PRODUCT,
    SCOPE_COLUMN_EXCLUDE,
    SCOPE_COLUMN_VERBATIM,
    SCOPE_COLUMNS,
};

/* The id is not first, as Excel takes a file that begins with ID for another format. */
enum grant_column {
    GRANT_COLUMN_USER,
    GRANT_COLUMN_COUPON,
    GRANT_COLUMN_ID,
    GRANT_COLUMN_STATE,
    GRANT_COLUMN_CLAIMED,
    GRANT_COLUMN_EXPIRES,
    GRANT_COLUMN_ORDER,
    GRANT_COLUMN_ENDED,
    GRANT_COLUMN_REQUEST,
    GRANT_COLUMN_HELD_UNTIL,
    GRANT_COLUMN_CLAIMS,
    GRANT_COLUMN_CLAIMS_THAT_DAY,
    GRANT_COLUMN_CLAIMS_USED,
    GRANT_COLUMNS,
};

/* After a grant's own states: the rows that count a user's claims, and all of a coupon's. */
enum { ROW_FORGOTTEN = HOTSHELF_GRANT_REVOKED + 1, ROW_OVERALL };

extern const struct file_column coupon_files_coupon[COUPON_COLUMNS];
extern const struct file_column coupon_files_scope[SCOPE_COLUMNS];
extern const struct file_column coupon_files_grant[GRANT_COLUMNS];

/* A table whose keys begin with a struct bytes, and are freed with g_free(). */
GHashTable *coupon_files_new_table(void);

/* Adds a zeroed record of that size, which begins with a copy of the name. */
void *coupon_files_add(GHashTable *table, struct bytes name, size_t size);

extern const struct importer import_coupons, import_scopes, import_grants, import_push;

/* As those of export.h. The subject, if there is one, is the only coupon. */
hotshelf_status export_coupons(struct export *export);
hotshelf_status export_scopes(struct export *export);
hotshelf_status export_grants(struct export *export);
