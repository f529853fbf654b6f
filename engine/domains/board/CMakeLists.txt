hotshelf_folders(definition model tasks commands)
