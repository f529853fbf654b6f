# Leaderboards: data in the segment, facts, and checkpoint records.
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET GLOBAL gmp)
hotshelf_folder(
    SOURCES board.c board_checkpoint.c calendar.c formula_compile.c formula_score.c freeze.c
        member.c period.c producer.c rerank.c rescore.c standings.c window.c
    INTERFACE board_terms.h
    LINKS PkgConfig::GMP)
