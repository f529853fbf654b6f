target_sources(hotshelf_engine PRIVATE
    board.c calendar.c checkpoint.c commands.c define.c formula_compile.c formula_score.c freeze.c
    info.c member.c period.c producer.c read.c record.c rerank.c rescore.c retries.c scope.c
    standings.c window.c)
