#include "net/client/newest_offer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct newest_offer {
    atomic_size_t owners;
    pthread_mutex_t lock; /* for the rest */
    uint64_t number;
    struct local_offer offer;
};

struct newest_offer *newest_offer_create(void)
{
    struct newest_offer *newest = malloc(sizeof *newest);
    if (newest)
        *newest = (struct newest_offer){1, PTHREAD_MUTEX_INITIALIZER, 0, {0, -1, -1}};
    return newest;
}

struct newest_offer *newest_offer_share(struct newest_offer *newest)
{
    if (newest)
        newest->owners++;
    return newest;
}

void newest_offer_release(struct newest_offer *newest)
{
    if (!newest || --newest->owners > 0)
        return;
    local_close_offer(newest->offer);
    pthread_mutex_destroy(&newest->lock);
    free(newest);
}

uint64_t newest_offer_put(struct newest_offer *newest, struct local_offer *offer)
{
    pthread_mutex_lock(&newest->lock);
    struct local_offer older = newest->offer;
    newest->offer = (struct local_offer){offer->layout, offer->segment_fd, -1};
    uint64_t number = ++newest->number;
    pthread_mutex_unlock(&newest->lock);
    offer->segment_fd = -1;
    local_close_offer(older);
    return number;
}

int newest_offer_use(struct newest_offer *newest, uint64_t *number, offer_user *use, void *context)
{
    pthread_mutex_lock(&newest->lock);
    int error = *number == newest->number ? 0 : use(context, &newest->offer);
    if (!error)
        *number = newest->number;
    pthread_mutex_unlock(&newest->lock);
    return error;
}
