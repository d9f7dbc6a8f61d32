"""`--help` in groups, as plain text. Typer's own groups need Rich, which is slow to import."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMAND_GROUPS = {
    "Stages": ("preprocess", "align", "augment", "train", "extract", "evaluate", "fuse-scores"),
    "Recognising people": ("enroll", "identify", "watch", "gallery", "forget"),
    "Results and models": ("report", "compare", "import-embeddings", "export"),
    "Data": ("datasets", "protocols", "synth"),
    "Upkeep": ("inspect", "clean", "doctor"),
}


class GroupedOptions(TyperCommand):
    """A command whose options are listed under the titles in their `rich_help_panel`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                title = getattr(parameter, "rich_help_panel", None) or usual
                usage = record[0].split()[0] if title == "Arguments" else _plain_types(record[0])
                groups[title].append((usage, record[1]))
        _write_groups(formatter, groups)


class GroupedCommands(TyperGroup):
    """Commands listed by COMMAND_GROUPS, each with the whole of its summary."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        rows = {
            name: (name.ljust(width), " ".join((command.help or "").partition("\n\n")[0].split()))
            for name, command in self.commands.items()
        }
        groups = {
            title: [rows.pop(name) for name in names if name in rows]
            for title, names in ({} if ctx.parent else COMMAND_GROUPS).items()
        }
        _write_groups(formatter, groups | {"Commands": list(rows.values())})


def _plain_types(usage: str) -> str:
    """`--far <list[float]>` as `--far <float>...`, and `<int range>` as `<int>`."""
    usage = usage.replace(" range", "").replace("Path", "path")
    return re.sub(r"<list\[(.*)\]>", r"<\1>...", usage)


def _write_groups(formatter: Any, groups: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in groups.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
