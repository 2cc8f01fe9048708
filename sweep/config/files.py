"""Reading grid files and users' own part files."""

import re
from pathlib import Path
from typing import Any

import yaml

from sweep.config.syntax import parse_value
from sweep.model.keys import TEXT_KEYS
from sweep.support.errors import BadInput
from sweep.support.shell import plain_key

# With NumPy's spellings, so that those are refused with the forms that do work.
_SWEEP = re.compile(r"[\w.]*(range|choice|space|interval)\(.*\)|[\w.+-]+(\s*,\s*[\w.+-]+)+")


def read(path: Path) -> dict[str, Any]:
    """The file's mapping. Scalars stay text until their key's type is known, because YAML's own
    guesses read 1e-3 as text, 010 as eight and `no` as false.
    """
    try:
        content = _convert(path, "", yaml.compose(path.read_bytes(), yaml.SafeLoader))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        since = f" ({error.context} from line {m.line + 1})" if (m := error.context_mark) else ""
        raise BadInput(
            f"{path}, line {line}: broken YAML: {error.problem}{since}. This line and those before "
            "it must read 'key: value', with a space after the colon."
        ) from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}.") from error
    if not content or not isinstance(content, dict):
        raise BadInput(f"{path} must hold lines of the form 'key: value', such as 'rank: [8, 16]'.")
    return content


def _convert(path: Path, key: str, node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        mapping: dict[str, Any] = {}
        for name_node, value in node.value:
            name = plain_key(str(name_node.value))
            if name in mapping:
                line = name_node.start_mark.line + 1
                raise BadInput(f"{path}, line {line}: '{name}' is set twice; keep one.")
            mapping[name] = _convert(path, name, value)
        return mapping
    if isinstance(node, yaml.SequenceNode):
        return [_convert(path, key, item) for item in node.value]
    if node is None or node.tag.endswith(":null"):
        return None
    if "${" in node.value:
        raise BadInput(
            f"{path}, line {node.start_mark.line + 1}: {key}={node.value} is not allowed: write "
            "the value itself. A learner is given rank, gamma, lambda_ and alpha by name."
        )
    if key not in TEXT_KEYS and _SWEEP.fullmatch(node.value):
        return parse_value(key, node.value)
    return node.value
