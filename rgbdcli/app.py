"""The Typer application, built from the modules in `rgbdcli.commands`."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

from rgbdcli import commands
from rgbdcli.help import GroupedCommands, GroupedOptions


def command_modules() -> dict[str, ModuleType]:
    """Each command's module by the command's name."""
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    return {name.replace("_", "-"): import_module(f"{commands.__name__}.{name}") for name in found}


def build(modules: dict[str, ModuleType]) -> TyperGroup:
    """The `rgbd` command with these subcommands."""
    app = _group(context_settings={"help_option_names": ["--help", "-h"]})
    app.callback()(_root)
    for name, module in modules.items():
        example = "\n".join(f"  {line}" for line in module.EXAMPLE.splitlines())
        epilog = f"\b\nExample:\n{example}\n\nDefaults come from ./rgbd.yaml, or --config FILE."
        if subcommands := getattr(module, "SUBCOMMANDS", None):
            group = _group(help=module.command.__doc__, epilog=epilog)
            for word, function in subcommands.items():
                _add(group, word, function)
            app.add_typer(group, name=name)
        else:
            _add(app, name, module.command, epilog)
    return cast(TyperGroup, typer.main.get_command(app))


def _group(**options: Any) -> typer.Typer:
    return typer.Typer(cls=GroupedCommands, rich_markup_mode=None, **options)


def _add(group: typer.Typer, name: str, function: Callable[..., None], epilog: str = "") -> None:
    any_case = {"token_normalize_func": str.lower}
    group.command(name, cls=GroupedOptions, epilog=epilog, context_settings=any_case)(function)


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
