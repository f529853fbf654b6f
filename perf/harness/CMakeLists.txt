# Starting servers, loading them, and reporting.
hotshelf_folder(
    SOURCES allocations.c bench.c bench_keys.c bystander.c caller.c codec.c comparison.c
        library.c load.c reply_cache.c report.c report_chart.c report_json.c server_under_test.c
        stall_meter.c
    LINKS PkgConfig::HIREDIS PkgConfig::JSON)
set_source_files_properties(allocations.c PROPERTIES COMPILE_OPTIONS -fno-lto)
