"""The Typer application, built from the modules in `rgbdcli.commands`."""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from rgbdcli import commands

_FIRST = ("preprocess", "align", "augment", "train", "extract", "evaluate", "fuse_scores")


def command_modules() -> dict[str, ModuleType]:
    """Each command's module by the command's name: the stages in order, then the rest."""
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    found.sort(key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return {name.replace("_", "-"): import_module(f"{commands.__name__}.{name}") for name in found}


def build(modules: dict[str, ModuleType]) -> TyperGroup:
    """The `rgbd` command with these subcommands."""
    app = typer.Typer(
        rich_markup_mode=None, context_settings={"help_option_names": ["--help", "-h"]}
    )
    app.callback()(_root)
    for name, module in modules.items():
        example = "\n".join(f"  {line}" for line in module.EXAMPLE.splitlines())
        epilog = f"\b\nExample:\n{example}\n\nDefaults come from ./rgbd.yaml, or --config FILE."
        any_case = {"token_normalize_func": str.lower}
        if subcommands := getattr(module, "SUBCOMMANDS", None):
            group = typer.Typer(rich_markup_mode=None, help=module.command.__doc__, epilog=epilog)
            for word, function in subcommands.items():
                group.command(word, context_settings=any_case)(function)
            app.add_typer(group, name=name)
        else:
            app.command(name, epilog=epilog, context_settings=any_case)(module.command)
    return cast(TyperGroup, typer.main.get_command(app))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rgbd {version('rgbd')}")
        raise typer.Exit


def _root(
    config: Annotated[
        Path | None, typer.Option(help="Defaults for any option. Default: ./rgbd.yaml.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """RGB-D face recognition, as stages that pass HDF5 shards through pipes.

    \b
    Example:
      rgbd preprocess --dataset folder --root captures/ | rgbd align \\
        | rgbd extract | rgbd evaluate --protocol manifest

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 a gate was missed.
    """
