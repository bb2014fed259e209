"""Putting biasbench's part into a README. Loading and saving the card would reformat other people's parts."""

import re
import shutil
import textwrap
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import ModelCard

from biasbench.errors import BiasbenchError, brief
from biasbench.files import replacing
from biasbench.report.card import SIGNATURE_KEY, Part

START, END = "<!-- biasbench:start -->", "<!-- biasbench:end -->"
_INDEX = "model-index"
_FRONT_MATTER = re.compile(r"(\s*---\r?\n)(.*?)^(---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"^(```+|~~~+).*?^\1|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_BOM = "\ufeff"


def _dump(data: object, indent: int = 0) -> list[str]:
    text = yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=1000)
    return textwrap.indent(text, " " * indent).splitlines(keepends=True)


def _is_ours(result: dict[str, Any]) -> bool:
    arguments = result["dataset"].get("args")
    return isinstance(arguments, dict) and SIGNATURE_KEY in arguments


def _entry(mapping: yaml.Node | None, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    """A key's node and its value's."""
    return next((pair for pair in mapping.value if pair[0].value == name), None) if mapping else None


def _end(node: yaml.Node) -> int:
    """The line after a node's last value. A block's own end mark lies beyond any comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return node.end_mark.line + bool(node.end_mark.column)


def _with_results(metadata: str, part: Part) -> str:
    lines = metadata.splitlines(keepends=True)
    models = (yaml.safe_load(metadata) or {}).get(_INDEX) or [{"name": part.name}]
    listed = models[0].get("results") or []
    index = _entry(yaml.compose(metadata, yaml.SafeLoader), _INDEX)
    results = _entry(index[1].value[0], "results") if index and listed else None
    if results and isinstance(items := results[1], yaml.SequenceNode) and not items.flow_style:
        lines[_end(items) : _end(items)] = _dump(list(part.results), items.start_mark.column)
        for result, node in reversed(list(zip(listed, items.value, strict=True))):
            if _is_ours(result):
                del lines[node.start_mark.line : _end(node)]
    else:
        # There is no list with an item on each line to add to, so the key is written afresh.
        models[0]["results"] = [*(result for result in listed if not _is_ours(result)), *part.results]
        start, end = (index[0].start_mark.line, _end(index[1])) if index else (len(lines), len(lines))
        lines[start:end] = _dump({_INDEX: models})
    return "".join(lines)


def _with_section(body: str, section: str, newline: str) -> str:
    marked = f"{START}\n{section}\n{END}".replace("\n", newline)
    prose = _CODE.sub(lambda code: " " * len(code[0]), body)  # a card may quote the markers
    if START not in prose and END not in prose:
        ended = body if body.endswith("\n") or not body else body + newline
        return ended + newline + marked + newline
    if prose.count(START) != 1 or prose.count(END) != 1 or prose.index(START) > prose.index(END):
        raise ValueError(f"it needs one {START} and then one {END}, or neither")
    return body[: prose.index(START)] + marked + body[prose.index(END) + len(END) :]


def _metadata_of_others(metadata: str) -> dict[str, Any]:
    data = dict(yaml.safe_load(metadata) or {})
    results = (result for model in data.pop(_INDEX, None) or [] for result in model.get("results") or [])
    return data | {_INDEX: [result for result in results if not _is_ours(result)]}


def with_part(readme: str, part: Part) -> str:
    """Raises ValueError or YAMLError, among others, if `readme` is not a card that can take it."""
    newline = "\r\n" if readme.partition("\n")[0].endswith("\r") else "\n"
    if block := _FRONT_MATTER.match(readme):
        opening, metadata, rest = block.groups()
        body = readme[block.end() :]
    else:
        opening, metadata, rest, body = f"---{newline}", "", f"---{newline}", readme
    if not isinstance(yaml.safe_load(metadata) or {}, dict):
        raise ValueError("the block between its first two --- lines is not a set of keys and values")
    updated = _with_results(metadata.replace("\r\n", "\n"), part)
    if _metadata_of_others(updated) != _metadata_of_others(metadata):
        raise ValueError("its metadata is laid out in a way that cannot be added to")
    closing = rest if rest.endswith("\n") else rest + newline
    card = opening + updated.replace("\n", newline) + closing + _with_section(body, part.section, newline)
    ModelCard(card)
    return card


def update(path: Path, part: Part) -> bool:
    """Make the file if there is none. Returns whether it changed."""
    try:
        old = path.read_bytes().decode() if path.exists() else ""
        new = _BOM * old.startswith(_BOM) + with_part(old.removeprefix(_BOM), part)
    except UnicodeDecodeError as error:
        raise BiasbenchError(f"{path} is not UTF-8, which the hub needs. Save it as UTF-8.") from error
    except OSError as error:
        raise BiasbenchError(f"Cannot read {path}: {brief(error)}. Give the README file.") from error
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise BiasbenchError(f"{path} cannot be updated, and is left as it was: {cause}. Mend it.") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise BiasbenchError(
            f"{path} cannot be updated, and is left as it was: its {_INDEX} is not a list of models, "
            "each with results that name a task, a dataset and metrics. Mend it."
        ) from error
    if new != old:
        with replacing(path.resolve()) as scratch:
            scratch.write_bytes(new.encode())
            if path.exists():
                shutil.copymode(path, scratch)
    return new != old
