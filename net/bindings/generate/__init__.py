"""Makes the libraries' typed calls from the command table. See __main__.py."""
