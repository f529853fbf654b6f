#include "engine/domains/source/model/source_storage.h"

#include "engine/checkpoint/saver.h"
#include "engine/domains/source/model/letter.h"
#include "engine/domains/source/model/slot_offsets.h"

/* Checkpoints, which hold the facts that would make the same sources */

static void save_step(struct saver *saver, shm_ref ref, shm_ref source)
{
    const struct step *step = saver_peek(saver, ref);
    saver_put(saver, &step_changed,
              &(struct step_changed){text_at(saver_peek(saver, source), sizeof(struct source)),
                                     text_at(step, sizeof *step), step->slot, step->offset});
}

static void save_partition(struct saver *saver, shm_ref ref, shm_ref source)
{
    const struct partition *partition = saver_peek(saver, ref);
    saver_put(saver, &offset_moved,
              &(struct offset_moved){text_at(saver_peek(saver, source), sizeof(struct source)),
                                     text_at(partition, sizeof *partition), partition->offset});
    saver_tree(saver, &partition->steps, save_step, source);
}

static void save_piece(struct saver *saver, shm_ref ref, shm_ref owner)
{
    const struct letter *letter = saver_peek(saver, owner);
    saver_put(saver, &letter_extended,
              &(struct letter_extended){text_at(letter, sizeof *letter), saver_text(saver, ref),
                                        letter->id});
}

static void save_letter(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct letter *letter = saver_peek(saver, ref);
    saver_put(saver, &letter_added,
              &(struct letter_added){
                  text_at(letter, sizeof *letter), saver_text(saver, letter->partition),
                  saver_text(saver, letter->reason), saver_text(saver, letter->key), letter->id,
                  letter->offset, letter->rejected_ms, letter->time_ms, letter->has_value});
    if (letter->part)
        saver_put(saver, &letter_narrowed,
                  &(struct letter_narrowed){
                      text_at(letter, sizeof *letter), letter->id,
                      *(const struct letter_part *)saver_peek(saver, letter->part)});
    saver_tree(saver, &letter->pieces, save_piece, ref);
}

static void save_source(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct source *source = saver_peek(saver, ref);
    saver_put(saver, &source_created,
              &(struct source_created){text_at(source, sizeof *source), source->last_letter});
    saver_index(saver, &source->partitions, save_partition, ref);
    saver_tree(saver, &source->letters, save_letter, subject);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_index(saver, &root->sources, save_source, subject);
}

static const struct fact_type *const records[] = {&source_created,  &offset_moved,
                                                  &step_changed,    &letter_added,
                                                  &letter_extended, &letter_narrowed};

const struct saved_form sources_saved_form = {save, records, COUNT_OF(records)};

/* The validator */

static bool entry_at(struct audit *audit, const struct tree *tree, uint32_t rank,
                     struct tree_entry *entry)
{
    return !audit->fault && tree_range(&audit->heap->latest, tree, rank, 1, entry);
}

static void check_partition(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    const struct partition *partition = text_claim(audit, ref, sizeof *partition);
    if (!partition)
        return;
    tree_check(audit, &partition->steps);
    struct tree_entry entry;
    for (uint32_t rank = 0; entry_at(audit, &partition->steps, rank, &entry); rank++) {
        const struct step *step = text_claim(audit, entry.item, sizeof *step);
        audit_that(audit, step && step->slot == entry.score,
                   "an offset is filed under another slot");
    }
}

/* Returns the size of its value. */
static uint64_t check_letter(struct audit *audit, struct tree_entry entry)
{
    const struct letter *letter = text_claim(audit, entry.item, sizeof *letter);
    if (!letter)
        return 0;
    audit_that(audit, letter->id == entry.score, "a dead letter is filed under another id");
    text_claim(audit, letter->partition, 0);
    text_claim(audit, letter->reason, 0);
    if (letter->key)
        text_claim(audit, letter->key, 0);
    if (letter->part)
        audit_claim(audit, letter->part, sizeof(struct letter_part));
    tree_check(audit, &letter->pieces);
    uint64_t size = 0;
    for (uint32_t rank = 0; entry_at(audit, &letter->pieces, rank, &entry); rank++) {
        const void *piece = text_claim(audit, entry.item, 0);
        size += piece ? text_at(piece, 0).size : 0;
    }
    audit_that(audit, size == letter->size, "a dead letter is wrong about its size");
    return size;
}

static void check_source(struct audit *audit, shm_ref ref, void *context)
{
    const struct source *source = text_claim(audit, ref, sizeof *source);
    if (!source)
        return;
    index_check(audit, &source->partitions, check_partition, context);
    tree_check(audit, &source->letters);
    uint64_t bytes = 0;
    struct tree_entry entry = {0};
    for (uint32_t rank = 0; entry_at(audit, &source->letters, rank, &entry); rank++)
        bytes += check_letter(audit, entry);
    audit_that(audit, bytes == source->letter_bytes, "a source miscounts its dead letters");
}

void sources_check(struct audit *audit, const struct root *root)
{
    index_check(audit, &root->sources, check_source, NULL);
}

/* Defragmentation */

static void defrag_letter(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    defrag_move(walk, link);
    const struct letter *letter = heap_peek(walk->heap, *link);
    defrag_move(walk, &letter->partition);
    defrag_move(walk, &letter->reason);
    defrag_move(walk, &letter->key);
    defrag_move(walk, &letter->part);
    tree_defrag_with_items(walk, &letter->pieces, defrag_plain_record, context);
}

static void defrag_partition(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    defrag_move(walk, link);
    const struct partition *partition = heap_peek(walk->heap, *link);
    tree_defrag_with_items(walk, &partition->steps, defrag_plain_record, context);
}

static void defrag_source(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    defrag_move(walk, link);
    const struct source *source = heap_peek(walk->heap, *link);
    index_defrag(walk, &source->partitions, defrag_partition, context);
    tree_defrag_with_items(walk, &source->letters, defrag_letter, context);
}

void sources_defrag(struct defrag_walk *walk, struct state *state)
{
    index_defrag(walk, &state->root->sources, defrag_source, NULL);
}
