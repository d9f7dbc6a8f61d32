"""The YAML or JSON files that users write: protocols and calibrations.

Every value is read as text, so `007` stays `007`, and no tag can build an object.
"""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 256 << 10


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return mapping


def read_document(path: Path) -> Any:
    """A file's nested dicts, lists and strings. Raises ValueError, like all functions here."""
    if not path.is_file():
        raise ValueError("there is no such file")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"larger than the limit of {MAX_BYTES >> 10} KB")
    try:
        if path.suffix.lower() == ".json":  # YAML would refuse the tabs that may indent it.
            return json.loads(data, parse_int=str, parse_float=str, parse_constant=str)
        return yaml.load(data, _TextLoader)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON: {error.msg}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} is not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise ValueError("not UTF-8 text: save it as UTF-8") from error
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def section(
    name: str, value: Any, optional: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """A mapping with only these keys, in lower case. One with an empty value is left out."""
    keys = ", ".join([*required, *optional])
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be `key: value` lines, with the keys {keys}")
    given = {key.strip().lower(): item for key, item in value.items() if item != ""}
    if unknown := given.keys() - {*required, *optional}:
        raise ValueError(f"{name} has the unknown key {min(unknown)!r}; its keys are {keys}")
    if absent := set(required) - given.keys():
        raise ValueError(f"{name} lacks the key {min(absent)}")
    return given


def text(name: str, value: Any) -> str:
    """A single value."""
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a single value")
    return value.strip()


def items(value: Any) -> list[Any]:
    """A list, of which a single value is the short form."""
    return value if isinstance(value, list) else [value]


def number(name: str, value: Any) -> float:
    """A finite number."""
    word = text(name, value)
    try:
        parsed = float(word)
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise ValueError(f"{name} holds {word!r}, which is not a number such as 365.5")
    return parsed


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """An integer of at least `least`."""
    parsed = number(name, value)
    if not parsed.is_integer() or parsed < least:
        raise ValueError(f"{name} must be a whole number, {least} or more")
    return int(parsed)
