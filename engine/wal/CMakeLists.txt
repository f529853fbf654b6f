# The data directory's files: the write-ahead log, the checkpoint's framing, and events.
hotshelf_folder(
    SOURCES batch.c checkpoint_file.c directory.c directory_copy.c event_copy.c event_files.c
        event_frame.c file_reader.c history.c log.c log_space.c quarantine.c reclaim.c recovery.c
        wal_end_marker.c wal_prealloc.c wal_survey.c wal_tailer.c
    INTERFACE batch.h checkpoint_file.h directory.h directory_copy.h event_copy.h event_files.h
        event_frame.h file_reader.h files.h history.h quarantine.h recovery.h wal_survey.h
        wal_tailer.h)
