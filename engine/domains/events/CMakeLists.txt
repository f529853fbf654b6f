hotshelf_folders(model tasks commands)
