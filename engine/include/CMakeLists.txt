# The C library's public header.
hotshelf_folder(INTERFACE hotshelf.h)
target_include_directories(engine_include INTERFACE .)
