/*
 * Finds out how far the log of a damaged directory reached, from every batch header that is still
 * intact: the checkpoint's, those in the log's files, and the end marker.
 */
#pragma once

#include "engine/wal/batch.h"

/* Each header is as its leader wrote it, or is zeros if there is none. */
struct wal_survey {
    struct batch_header last;
    struct batch_header last_change;  /* a log that has this batch has every fact that was here */
    struct batch_header before_doubt; /* the batch before that one, if that one is in doubt */
    bool is_mixed;                    /* the files are of several logs */
};

/* What cannot be read is passed over. */
struct wal_survey wal_survey(struct files *files);
