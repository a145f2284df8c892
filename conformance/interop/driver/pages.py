"""Reads a page of the manual: its commands, its listings and its links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
# The lines of a diagram are drawn with these.
DRAWING = re.compile("[─▶]")


@dataclass(frozen=True)
class Command:
    """A line for the shell, without its comment, and the lines that the page shows it printing."""

    line: int
    text: str
    prints: list[str] = field(default_factory=list)


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _commands(block: str, first_line: int, prompt: str = "") -> list[Command]:
    found: list[Command] = []
    for match in re.finditer(r"(?:.*\\\n)*.+", block):
        text = match[0].strip()
        if not text.startswith(prompt):
            found[-1].prints.append(text)
        elif text := re.sub(r"(^|\s+)#.*", "", re.sub(r"\\\n\s*", "", text.removeprefix(prompt))):
            found.append(Command(first_line + block.count("\n", 0, match.start()), text))
    return found


class Page:
    """A Markdown file. Commands are what is indented, or fenced as `sh` or `console`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path.read_text()
        self._unfenced = FENCE.sub(_blank, self.text)
        self._prose = INDENTED.sub(_blank, self._unfenced)

    def listings(self, language: str) -> list[str]:
        return [match[2] for match in FENCE.finditer(self.text) if match[1] == language]

    def commands(self) -> list[Command]:
        found = []
        for match in FENCE.finditer(self.text):
            if match[1] in ("sh", "bash", "shell", "console"):
                found += _commands(match[2], _line(match) + 1, "$ " if match[2].startswith("$ ") else "")
        for match in INDENTED.finditer(self._unfenced):
            if not DRAWING.search(match[0]):
                found += _commands(match[0], _line(match))
        return sorted(found, key=lambda command: command.line)

    def mentions(self) -> list[Command]:
        """The spans of code in its sentences and tables."""
        return [Command(_line(match), " ".join(match[1].split())) for match in re.finditer("`([^`]+)`", self._prose)]

    def anchors(self) -> set[str]:
        """As GitHub names them."""
        found: set[str] = set()
        for heading in re.findall("^#+ (.*)", self._prose, re.MULTILINE):
            name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            found.add(next(it for n in range(len(found) + 1) if (it := f"{name}-{n}" if n else name) not in found))
        return found

    def links(self) -> Iterator[tuple[int, str]]:
        """Those to files of the repository. No address is fetched."""
        without_code = re.sub("`[^`]+`", _blank, self._prose)
        return ((_line(match), match[1]) for match in re.finditer(r"\]\((?!\w+:)([^)\s]+)\)", without_code))

    def broken_links(self) -> Iterator[tuple[int, str]]:
        for line, link in self.links():
            name, _, anchor = link.partition("#")
            target = self.path.parent / name if name else self.path
            if not target.exists():
                yield line, f"the link {link} leads to no file"
            elif anchor and target.suffix == ".md" and anchor not in Page(target).anchors():
                yield line, f"the link {link} leads to no heading"


def _line(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1
