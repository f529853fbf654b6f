hotshelf_folders(definition model storage tasks commands)
