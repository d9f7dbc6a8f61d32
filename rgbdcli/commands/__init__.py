"""One module per command, named after it.

Each has a function `command`, whose docstring is its help, and an `EXAMPLE`. A command whose
stdout belongs to a pipe also sets `PIPED = True`, and one with `--json` names that file's
`OutputKind` as `JSON_KIND`. A command with subcommands maps their names to their functions in
`SUBCOMMANDS`. Modules import `stages` inside the function, so that `rgbd --help` stays quick.
"""
