# The process that sends a leader's log to its followers.
hotshelf_folder(
    SOURCES relay.c relay_state.c wal_sender.c)
