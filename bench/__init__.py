"""Times OntoWorld beside the tools that a user would pick instead. See `python -m bench --help`."""
