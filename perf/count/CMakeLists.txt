# Instructions and before-images for each operation, counted by callgrind.
hotshelf_folder(
    SOURCES callgrind.c count.c count_figures.c)

# It needs valgrind's headers, so it is built only when it is asked for.
add_library(count-preload MODULE EXCLUDE_FROM_ALL preload.c)
