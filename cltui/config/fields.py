"""What every group of settings shares: lenient reading of what people type, and errors that name the key."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, field_validator

from cltui.config.errors import UsageError, suggest


class Section(BaseModel):
    """A group of settings. A field's docstring is its entry in the settings reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, serialize_by_alias=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation not in (bool, bool | None):
            raise ValueError("this setting is not one of true or false")
        return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _lower_unless_file(value: Any) -> Any:
    return value if isinstance(value, str) and ".py:" in value else _lower(value)


def as_list(value: Any) -> Any:
    """Read `400,400` and `400` as lists too."""
    if isinstance(value, str):
        return [part.strip() for part in value.strip("[] ").split(",") if part.strip()]
    return [value] if isinstance(value, int) else value


AnyCase = BeforeValidator(_lower)
PartName = BeforeValidator(_lower_unless_file)
CommaList = BeforeValidator(as_list)


def keys_of(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every dotted key of a section."""
    for name, field in section.model_fields.items():
        key = prefix + (field.alias or name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from keys_of(field.annotation, f"{key}.")
        else:
            yield key


def validate[S: Section](section: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Build a section, or raise a UsageError with one line for each key at fault."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        known = list(keys_of(section, prefix))
        lines: dict[str, str] = {}
        for problem in error.errors():
            key = prefix + ".".join(str(part) for part in problem["loc"])
            key = next((name for name in known if key.startswith(f"{name}.")), key)
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                if isinstance(problem["input"], dict) and problem["input"]:
                    key += f".{next(iter(problem['input']))}"
                lines[key] = f"Unknown setting {key}. {suggest(key, known)}"
            elif problem["type"] == "model_type":
                lines[key] = f"{key} is a group of settings, not a value. {suggest(f'{key}.name', known)}"
            elif problem["type"] == "missing":
                lines[key] = f"{key} must be set."
            elif key in known:
                lines.setdefault(key, f"{key} = {problem['input']!r}: {reason[0].lower()}{reason[1:]}.")
            else:
                lines[key] = reason
        raise UsageError("\n".join(lines.values())) from None
