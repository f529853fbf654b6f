#include "net/server/transaction.h"

#include "shm/base/failure.h"

#define TRANSACTION_BYTES_MAX (16 * MIB)
#define TRANSACTION_COMMANDS_MAX 100000

void transaction_set_state(struct transaction *transaction, enum transaction_state next)
{
    static const uint8_t legal_from[] = {
        [TRANSACTION_NONE] = 1 << TRANSACTION_QUEUING | 1 << TRANSACTION_DOOMED,
        [TRANSACTION_QUEUING] = 1 << TRANSACTION_NONE | 1 << TRANSACTION_EXECUTING,
        [TRANSACTION_DOOMED] = 1 << TRANSACTION_QUEUING | 1 << TRANSACTION_DOOMED,
        [TRANSACTION_EXECUTING] = 1 << TRANSACTION_QUEUING,
    };
    INVARIANT(legal_from[next] & 1 << transaction->state);
    if (next == TRANSACTION_NONE) {
        buffer_free(&transaction->frames);
        *transaction = (struct transaction){0};
    }
    transaction->state = next;
}

bool transaction_queue(struct transaction *transaction, struct bytes frame, struct reply *reply)
{
    buffer_preallocate_if_large(&transaction->frames, TRANSACTION_BYTES_MAX);
    if (transaction->commands < TRANSACTION_COMMANDS_MAX &&
        transaction->frames.size + frame.size <= TRANSACTION_BYTES_MAX &&
        buffer_reserve(&transaction->frames, frame.size)) {
        buffer_append(&transaction->frames, frame.data, frame.size);
        transaction->commands++;
        reply_status(reply, "QUEUED");
        return true;
    }
    transaction_set_state(transaction, TRANSACTION_DOOMED);
    struct refusal refusal;
    refusal_set(&refusal, HOTSHELF_TOO_LARGE, "a transaction may have %d commands and %zu bytes",
                TRANSACTION_COMMANDS_MAX, TRANSACTION_BYTES_MAX);
    reply_error(reply, refusal.text);
    return false;
}
