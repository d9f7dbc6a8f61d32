"""One module per command, named after it.

Each has a function `command`, whose docstring is its help, and an `EXAMPLE`. A command whose
stdout belongs to a pipe also sets `PIPED = True`. Modules import `stages` inside the function,
so that `rgbd --help` stays quick.
"""
