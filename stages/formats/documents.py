"""The YAML or JSON files that users write: protocols and calibrations.

Every value is read as text, so `007` stays `007`, and no tag can build an object.
"""

import json
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

MAX_BYTES = 256 << 10
MAX_VALUES = 100_000

Item = TypeVar("Item")
Several = Annotated[list[Item], BeforeValidator(lambda one: one if type(one) is list else [one])]
"""A list, of which a single value is the short form."""
_WORDING = {
    "missing": "is missing",
    "string_type": "should be a single value",
    "dict_type": "should be `key: value` pairs, as in {condition: [a, b]}",
}


class Section(BaseModel):
    """A mapping in a document. Its keys may be in any case, and an empty value counts as none."""

    model_config = ConfigDict(
        frozen=True, str_strip_whitespace=True, allow_inf_nan=False, defer_build=True
    )
    synonyms: ClassVar[dict[str, str]] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        """The whole of a file. Raises ValueError, naming the line or key that is wrong."""
        try:
            return cls.model_validate(read_document(path))
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
            problem = _WORDING.get(first["type"], problem.partition(", unable to")[0])
            if isinstance(first["input"], str) and first["type"] != "value_error":
                problem += f", not {first['input'][:50]!r}"
            place = ": ".join(key for key in first["loc"] if isinstance(key, str))
            raise ValueError(f"{place or 'it'} {problem}") from error

    @model_validator(mode="before")
    @classmethod
    def _with_plain_keys(cls, value: Any) -> dict[str, Any]:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(value, dict):
            raise ValueError(f"must be `key: value` lines, with the keys {', '.join(known)}")
        keys = [cls.synonyms.get(key := given.strip().lower(), key) for given in value]
        if unknown := set(keys).difference(known):
            raise ValueError(f"has the unknown key {min(unknown)!r}; it takes {', '.join(known)}")
        if len(set(keys)) < len(keys):
            raise ValueError("has a key that is given twice")
        return {key: item for key, item in zip(keys, value.values(), strict=True) if item != ""}


class _TextLoader(yaml.BaseLoader):
    values = 0

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        self.constructed_objects.clear()  # So that an alias counts as all that it stands for.
        self.values += 1
        if self.values > MAX_VALUES:
            raise ValueError(f"it has more values than the limit of {MAX_VALUES:,}")
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return mapping


def read_document(path: Path) -> Any:
    """A file's nested dicts, lists and strings. Raises ValueError if it cannot be read."""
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
