"""Results as JSON Lines, in FOLDER/MODEL/LABEL/NAME.jsonl. Git ignores the folder."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.agents.meter import Settings


class Results:
    def __init__(self, folder: Path, settings: Settings, label: str) -> None:
        self._root, self.settings, self.label = folder, settings, label
        served = f"-{digest(settings.base_url)[:6]}" if settings.base_url else ""
        self.folder = folder / (_file_name(settings.model) + served) / _file_name(label)

    def read(self, name: str) -> dict[str, Any]:
        """The latest row of each id."""
        path = self.folder / f"{name}.jsonl"
        # What follows the last newline is empty, or a row that a crash cut short.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return {row["id"]: row for row in map(json.loads, lines)}

    def add(self, name: str, row: Mapping[str, Any]) -> None:
        with (self.folder / f"{name}.jsonl").open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
            file.write(json.dumps(row, default=str).encode() + b"\n")

    def prepare(self) -> None:
        """Make the folder, and refuse to mix results that came from different settings."""
        if not self._root.exists():
            self._root.mkdir(parents=True, exist_ok=True)
            (self._root / ".gitignore").write_text("*\n")
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "settings.json"
        now = {**asdict(self.settings), "base_url": None}  # A URL can hold a key.
        before = json.loads(path.read_text()) if path.exists() else now
        if changed := [name for name in now if before.get(name) != now[name]]:
            raise SystemExit(
                f"The label {self.label!r} has results with {changed[0]}={before.get(changed[0])}. "
                "Use that setting, or another --label."
            )
        path.write_text(json.dumps(now))


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("._") or "_"
