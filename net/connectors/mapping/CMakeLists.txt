# Map files, which turn JSON messages and change records into commands.
hotshelf_folder(
    SOURCES change_record.c map_field.c map_file.c number_text.c resends.c translator.c)
