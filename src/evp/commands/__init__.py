"""One module for each subcommand of `evp`, with `add_arguments` and `main`."""
