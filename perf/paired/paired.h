/*
 * Two builds of hotshelf, measured against each other. A machine's speed drifts by more than the
 * difference sought, so each row takes many short pairs of rounds, with the same requests for both.
 * One process can be lucky in its memory, so the pairs are spread over passes with new processes.
 */
#pragma once

#include "perf/harness/comparison.h"
#include "perf/harness/library.h"

#define PAIRED_SLOWER 3 /* the exit status if a row is */

enum paired_build { THIS_BUILD, OTHER_BUILD, BUILDS };
enum paired_clock { BY_WALL, BY_PROCESSOR, CLOCKS };

/* Of one request. The processor is the server's, or an attached reader's own. */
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
    const struct paired_row *rows;     /* up to one with no title */
    bool manual_clock;
    bool restarts_itself;
};

/* Up to one with no name. */
extern const struct paired_suite paired_suites[];

/* `names` end with null; none means all. Returns the exit status. */
int paired_bench(const struct settings *settings, char *const *names, const char *report_path);
