# Numbers, times, patterns, refusals and replies.
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET GLOBAL glib-2.0)
hotshelf_folder(
    SOURCES tzdata.c glib_text.c topic.c glob.c hash_slot.c mirror_table.c real.c reply.c status.c units.c zones.c
    INTERFACE tzdata.h uint48.h glib_text.h ascii.h topic.h glob.h mirror_table.h real.h reply.h status.h
        hash_slot.h tagged.h units.h zones.h
    LINKS PkgConfig::GLIB m)
