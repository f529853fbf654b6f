#include "shm/segment/stats_page.h"

#define WORD sizeof(uint64_t)

void stats_page_post(struct shm_stats_page *stats_page, const void *record, size_t size)
{
    uint64_t issue = atomic_load_explicit(&stats_page->issue, memory_order_relaxed) + 1;
    /*
     * Pairs with the fence in stats_page_read(): a reader that sees a new word sees `issue` move.
     */
    atomic_thread_fence(memory_order_release);
    for (size_t i = 0; i < size / WORD; i++)
        atomic_store_explicit(&stats_page->pages[issue % 2][i],
                              bytes_word((const char *)record + i * WORD, WORD),
                              memory_order_relaxed);
    /* Pairs with the first load in stats_page_read(): the page is whole. */
    atomic_store_explicit(&stats_page->issue, issue, memory_order_release);
}

void stats_page_read(const struct shm_stats_page *stats_page, void *record, size_t size)
{
    uint64_t issue;
    do {
        issue = atomic_load_explicit(&stats_page->issue, memory_order_acquire);
        for (size_t i = 0; i < size / WORD; i++) {
            uint64_t word =
                atomic_load_explicit(&stats_page->pages[issue % 2][i], memory_order_relaxed);
            memcpy((char *)record + i * WORD, &word, WORD);
        }
        atomic_thread_fence(memory_order_acquire);
    } while (atomic_load_explicit(&stats_page->issue, memory_order_relaxed) != issue);
}
