/* The rows on which two builds are compared, grouped in suites. */
#pragma once

#include "perf/harness/comparison.h"
#include "perf/harness/library.h"

enum paired_build { THIS_BUILD, OTHER_BUILD, BUILDS };
enum paired_clock { BY_WALL, BY_PROCESSOR, CLOCKS };

/* The time of one request. Processor time is the server's, or an attached reader's own. */
struct paired_cost {
    double ns[CLOCKS];
};

struct paired_side {
    struct side side;
    struct settings settings;
    struct library library;
    hotshelf *attached; /* by that library */
};

struct paired_row {
    const char *title;
    /* Does `count` requests. */
    struct paired_cost (*measure)(struct paired_side *own, const struct paired_row *row,
                                  uint64_t count);
    const struct load *load;
    void (*prepare)(struct side *side); /* optional, before its rounds in each pass */
    bool is_long;                       /* a round is one request, and a pass has only a few */
};

struct paired_suite {
    const char *name;
    void (*fill)(struct side *side);
    void (*finish)(struct side *side); /* optional: verifies, and frees */
    const struct paired_row *rows;     /* ends with a row that has no title */
    bool manual_clock;
    bool restarts_itself;
};

/* Ends with a suite that has no name. */
extern const struct paired_suite paired_suites[];
