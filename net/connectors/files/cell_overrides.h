/* Replaces cells as they are read: by --map, by --set, and where databases write NULL or \N. */
#pragma once

#include "net/connectors/files/row_file.h"

struct cell_overrides {
    GPtrArray *maps;      /* of "COLUMN:VALUE=NEW", in UTF-8 */
    GPtrArray *constants; /* of "COLUMN=VALUE" */

    GArray *rules;
    uint32_t kept_nulls; /* a bit for each optional text column in which NULL or \N stayed text */
};

struct cell_overrides cell_overrides_new(void);
void cell_overrides_free(struct cell_overrides *overrides);

/* Call it after setting the columns, and before opening. An unknown column is a fault. */
void cell_overrides_prepare(struct cell_overrides *overrides, struct row_file *file);

/* Changes the cells of the current row. */
void cell_overrides_apply(struct cell_overrides *overrides, struct row_file *file);
