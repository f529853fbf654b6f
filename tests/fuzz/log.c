/*
 * The log. By its first byte, an input is either facts, which are given the right checksums, or
 * damage to a sound log, which must be refused unless it has harmed nothing.
 */
#include "fuzz/stored.h"

#define BATCHES 6

static void try_damage(struct stored *stored, struct bytes input)
{
    /* Each moves the clock to its own number. */
    for (char time_ms = 1; time_ms < BATCHES; time_ms++) {
        if (time_ms % 2 == 0)
            stored_begin_file(stored);
        stored_add_batch(stored, (struct bytes){(char[]){0x10, 1, (char)(2 * time_ms + 1)}, 3});
    }
    stored_add_wal_end_marker(stored);
    static const char *const names[] = {"log-00000001", "log-00000002", "log-00000003"};
    stored_damage(stored, names, COUNT_OF(names), input);
    struct state state;
    struct restored restored;
    if (stored_restore(stored, &state, &restored)) {
        INVARIANT(restored.recovery.end.last.number == BATCHES &&
                  state.root->time_ms == BATCHES - 1);
        state_destroy(&state);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct stored stored;
    stored_init(&stored);
    if (fuzz_take(&input, 1) == 1) {
        try_damage(&stored, input);
    } else {
        stored_add_batch(&stored, input);
        stored_try(&stored);
    }
    stored_destroy(&stored);
    return 0;
}
