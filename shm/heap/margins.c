#include "shm/heap/margins.h"

#define RESERVE_SHARE 32 /* of all chunks */
#define RESERVE_MIN 16
#define RESERVE_RUNGS 32 /* a small reserve has fewer, as a rung is at least a chunk */

/*
 * The floors, in rungs. Evicted events that await release take up to a rung, and a step may go a
 * chunk too far, so two or more lie below each floor that commands can reach.
 */
#define EVICTION_BELOW_TOP 1
#define AMEND_BELOW_TOP 3
#define DEFRAG_LOAN 3
#define CHECKOUT_FLOOR 9
#define CONSUMER_FLOOR 7
#define DEFRAG_FLOOR 6
#define UNPROMISED_EXPIRE_FLOOR 10
#define FINISH_FLOOR 4
#define UPKEEP_FLOOR 2
#define RECLAIM_FLOOR 1

uint32_t margins_reserve_for(size_t blocks_size)
{
    return MAX((uint32_t)(blocks_size / SHM_CHUNK) / RESERVE_SHARE, RESERVE_MIN) / 8 * 8;
}

void margins_fit(struct margins *margins, const struct segment *segment)
{
    margins->headroom = (uint32_t)(segment->headroom / SHM_CHUNK);
    margins->reserve = margins_reserve_for(segment->blocks_end - segment->headroom);
    margins->rung = MAX(margins->reserve / RESERVE_RUNGS, 1);
}

static uint32_t unspent_promise(const struct margins *margins)
{
    uint64_t spent = MIN((uint64_t)MAX(margins->upkeep_spent_bytes, 0), margins->upkeep_bytes);
    return margins_promise(margins) - (uint32_t)(spent / SHM_CHUNK);
}

/* As much of a promise as there is memory for. */
static uint32_t backed(const struct margins *margins, uint32_t promise)
{
    return promise - MIN(promise, margins->shortfall);
}

uint32_t margins_floor(const struct margins *margins, enum heap_need need)
{
    uint32_t rung = margins->rung;
    uint32_t bottom = margins->headroom - margins->borrowed;
    /*
     * What a command keeps is kept for long, so restarts must not let it sink into the promise. But
     * if that could not be kept anyway, as after an upgrade, it must not lock checkout out.
     */
    uint32_t promise = unspent_promise(margins);
    uint32_t for_keeps = MAX(bottom, margins->headroom / 2) +
                         (margins->is_promise_broken ? backed(margins, promise) : promise);
    switch (need) {
    case HEAP_GROW:
        return margins_total(margins);
    case HEAP_AMEND:
        return for_keeps + margins->reserve - AMEND_BELOW_TOP * rung;
    case HEAP_CHECKOUT:
        return for_keeps + CHECKOUT_FLOOR * rung;
    case HEAP_CONSUMER:
        return bottom + backed(margins, promise) + CONSUMER_FLOOR * rung;
    case HEAP_EXPIRE:
        return bottom + (margins->shortfall ? UNPROMISED_EXPIRE_FLOOR : FINISH_FLOOR) * rung;
    case HEAP_FINISH:
        return bottom + FINISH_FLOOR * rung;
    case HEAP_UPKEEP:
        return bottom + backed(margins, (uint32_t)(margins->finish_bytes / SHM_CHUNK)) +
               UPKEEP_FLOOR * rung;
    case HEAP_RECLAIM:
        return bottom + RECLAIM_FLOOR * rung;
    case HEAP_DELETE:
        return bottom;
    case HEAP_REPLAY:
    case HEAP_FREE:
        break;
    }
    return 0;
}

uint32_t margins_eviction_floor(const struct margins *margins)
{
    return margins->headroom - margins->borrowed + backed(margins, unspent_promise(margins)) +
           margins->reserve - EVICTION_BELOW_TOP * margins->rung;
}

uint32_t margins_defrag_floor(const struct margins *margins, uint32_t spare, bool follows)
{
    uint32_t top = MIN(spare, margins_total(margins));
    uint32_t floor = top - MIN(top, DEFRAG_LOAN * margins->rung);
    uint32_t lowest =
        margins_floor(margins, HEAP_CONSUMER) - (CONSUMER_FLOOR - DEFRAG_FLOOR) * margins->rung;
    return follows ? floor : MAX(floor, lowest);
}

void margins_borrow(struct margins *margins, uint32_t spare)
{
    uint32_t lacking = margins_total(margins) - MIN(margins_total(margins), spare);
    uint32_t first = MIN(lacking, margins->headroom / 2);
    margins->shortfall = MIN(lacking - first, margins_promise(margins));
    margins->is_promise_broken = margins->shortfall > margins->reserve;
    margins->borrowed = MIN(lacking - margins->shortfall, margins->headroom);
}
