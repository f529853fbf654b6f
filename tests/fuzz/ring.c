/*
 * The input is where the rings' positions start, and then steps: either end writes or reads, or the
 * peer puts anything anywhere in the shared pages. A direction whose half has been left alone must
 * carry its stream intact, whatever is done to the other.
 */
#include "shm/ring/ring.h"
#include "fuzz/fuzz.h"
#include "support/random.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define POSITION_WORDS 128 /* the positions lie within these, at the start of each half */
#define WRITE_MAX (256 * KIB)
#define PATTERN_PERIOD 65521 /* a prime, so that a lost or repeated cell shows */
#define STEPS_MAX 64

enum step { STEP_WRITE, STEP_READ, STEP_MOVE_POSITION, STEP_SCRIBBLE, STEP_FILL, STEP_KINDS };

struct direction {
    const struct ring_pair *sender, *receiver;
    uint8_t *half;
    size_t sent, received;
    bool damaged;
};

static struct ring_pair server, client;
static uint8_t *pages;
static size_t half_size;
static char pattern[PATTERN_PERIOD + WRITE_MAX];
static struct buffer arrived;

static void open_rings(void)
{
    int fd = ring_pair_create(&server);
    struct stat status;
    INVARIANT(fd >= 0 && ring_pair_join(&client, fd) == 0 && fstat(fd, &status) == 0);
    half_size = (size_t)status.st_size / 2;
    pages = mmap(NULL, 2 * half_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    INVARIANT(pages != MAP_FAILED);
    close(fd);
    struct random random = random_from(1);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i < PATTERN_PERIOD ? (int)random_below(&random, 256)
                                               : pattern[i - PATTERN_PERIOD]);
}

static struct bytes stream_at(size_t offset, size_t size)
{
    return (struct bytes){pattern + offset % PATTERN_PERIOD, size};
}

/* `intact` is whether both halves are, since each holds one end's sleep flag. */
static void write_some(struct direction *way, size_t size, bool intact)
{
    bool receiver_sleeps = ring_pair_sleep(way->receiver, RING_BYTES);
    bool no_room = ring_pair_sleep(way->sender, RING_ROOM);
    int64_t written = ring_pair_write(way->sender, stream_at(way->sent, size));
    INVARIANT(written >= 0 ? (size_t)written <= size : written == -EPROTO && way->damaged);
    INVARIANT(no_room == (written == 0)); /* or the sender would spin, or sleep for ever */
    if (written > 0 && receiver_sleeps && intact)
        INVARIANT(ring_pair_should_wake(way->sender, RING_BYTES));
    if (way->damaged)
        return;
    INVARIANT(written > 0 || way->sent > way->received);
    way->sent += (size_t)written;
}

static void read_all(struct direction *way, bool intact)
{
    bool sender_sleeps = ring_pair_sleep(way->sender, RING_ROOM);
    bool no_bytes = ring_pair_sleep(way->receiver, RING_BYTES);
    buffer_rewind(&arrived, 0);
    int64_t size = ring_pair_read(way->receiver, &arrived);
    INVARIANT(size >= 0 ? (size_t)size == arrived.size : size == -EPROTO && way->damaged);
    INVARIANT(arrived.size <= half_size);
    INVARIANT(no_bytes == (size == 0));
    if (sender_sleeps && intact)
        INVARIANT(ring_pair_should_wake(way->receiver, RING_ROOM));
    if (way->damaged)
        return;
    struct bytes wanted = stream_at(way->received, way->sent - way->received);
    INVARIANT(bytes_equal(buffer_from(&arrived, 0), wanted));
    way->received = way->sent;
}

static void damage(struct direction *way, enum step step, struct bytes *input)
{
    way->damaged = true;
    if (step == STEP_MOVE_POSITION) {
        uint32_t *word = (uint32_t *)way->half + fuzz_take(input, 1) % POSITION_WORDS;
        *word += (uint32_t)fuzz_take(input, 2) - INT16_MAX; /* either way */
    } else if (step == STEP_SCRIBBLE) {
        uint32_t *word = (uint32_t *)way->half + fuzz_take(input, 2) % (half_size / sizeof *word);
        *word = (uint32_t)fuzz_take(input, sizeof *word);
    } else { /* which can make every cell look whole */
        size_t start = fuzz_take(input, 2);
        memset(way->half + start, (int)fuzz_take(input, 1), half_size - start);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!pages)
        open_rings();
    struct bytes input = {(const char *)data, size};
    struct direction ways[] = {{&server, &client, pages}, {&client, &server, pages + half_size}};
    /* Equal positions are an empty ring. Counted down, so that they soon wrap around. */
    uint32_t start = -(uint32_t)fuzz_take(&input, sizeof start);
    memset(pages, 0, 2 * half_size);
    for (size_t i = 0; i < POSITION_WORDS; i++)
        ((uint32_t *)ways[0].half)[i] = ((uint32_t *)ways[1].half)[i] = start;

    for (size_t i = 0; i < STEPS_MAX && input.size > 0; i++) {
        uint64_t choice = fuzz_take(&input, 1);
        struct direction *way = &ways[choice % 2];
        enum step step = (enum step)(choice / 2 % STEP_KINDS);
        bool intact = !ways[0].damaged && !ways[1].damaged;
        if (step == STEP_WRITE) {
            /* Long writes are slow, so each order of size is as likely as the next. */
            size_t most = WRITE_MAX >> fuzz_take(&input, 1) % 16;
            write_some(way, 1 + fuzz_take(&input, 3) % most, intact);
        } else if (step == STEP_READ) {
            read_all(way, intact);
        } else {
            damage(way, step, &input);
        }
    }
    read_all(&ways[0], false);
    read_all(&ways[1], false);
    return 0;
}
