/* What stands in for a file's own cells: --map, --set, and the words that databases write for none.
 */
#pragma once

#include "net/connectors/files/row_file.h"

struct substitutes {
    GPtrArray *maps;      /* of "COLUMN:VALUE=NEW", in UTF-8 */
    GPtrArray *constants; /* of "COLUMN=VALUE" */

    GArray *rules;
    uint32_t kept_nulls; /* a bit for each optional column of text that has had such a word */
};

struct substitutes substitutes_new(void);
void substitutes_free(struct substitutes *substitutes);

/* Once the sheet has its columns, and before it is opened. What names none is a fault. */
void substitutes_prepare(struct substitutes *substitutes, struct sheet_file *sheet);

/* Changes the cells of the row at hand. */
void substitutes_apply(struct substitutes *substitutes, struct sheet_file *sheet);
