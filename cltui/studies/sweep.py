"""A sweep's folder: `sweep.json`, which lists its cells, and a run folder for each cell that has begun."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cltui.config.errors import UsageError
from cltui.runs.claim import Claim, discard_if_refused, new_run, reopen_run
from cltui.runs.events import Record
from cltui.runs.files import write_atomically
from cltui.runs.folder import DEFAULT_ROOT, RunFolder
from cltui.runs.watcher import read_state
from cltui.studies.plan import Cell, canonical, substance

FORMAT = 1


class Manifest(Record):
    format: int = FORMAT
    cells: list[Cell]


@dataclass(frozen=True)
class Sweep:
    path: Path

    @classmethod
    def find(cls, path: Path) -> Sweep | None:
        """By its path, or by its name under ./runs."""
        if RunFolder(path).holds_run():
            return None
        return next((sweep for sweep in (cls(path), cls(DEFAULT_ROOT / path)) if sweep.manifest.is_file()), None)

    @property
    def manifest(self) -> Path:
        return self.path / "sweep.json"

    @property
    def log(self) -> Path:
        return self.path / "sweep.log"

    def folder(self, cell: Cell) -> RunFolder:
        return RunFolder(self.path / cell.name)

    def cells(self) -> list[Cell]:
        if not self.manifest.exists():
            return []
        try:
            manifest = Manifest.model_validate_json(self.manifest.read_bytes())
        except OSError, ValidationError:
            raise UsageError(f"{self.manifest} cannot be read: it is damaged or comes from a newer cltui.") from None
        if manifest.format > FORMAT:
            raise UsageError(f"{self.path} has format {manifest.format}, and this cltui reads up to {FORMAT}.")
        return manifest.cells

    def match(self, wanted: Sequence[Cell], queued: Collection[str]) -> list[Cell]:
        """Give each cell the folder that already has its settings, and refuse one whose folder has others."""
        if RunFolder(self.path).holds_run():
            raise UsageError(f"{self.path} holds a run. Give the sweep a folder of its own with --out.")
        known = {cell.name: cell for cell in self._begun(queued)}
        by_settings = {canonical(substance(cell.settings)): cell for cell in known.values()}
        cells = [by_settings.get(canonical(substance(cell.settings)), cell) for cell in wanted]
        for cell in cells:
            other = known.get(cell.name)
            if other and other is not cell:
                was, now = substance(other.settings), substance(cell.settings)
                key = min(key for key in was.keys() | now.keys() if canonical(was.get(key)) != canonical(now.get(key)))
                raise UsageError(
                    f"{self.folder(cell).path} has {key} = {was.get(key, 'unset')}, and this sweep asks for "
                    f"{now.get(key, 'unset')}. Choose another --out."
                )
            if not other and self._has_trained(cell):
                raise UsageError(f"{self.folder(cell).path} holds a run from outside this sweep. Choose another --out.")
        return cells

    def record(self, cells: Sequence[Cell], queued: Collection[str]) -> None:
        """Add matched cells. Earlier ones stay, unless they never began."""
        begun = {cell.name: cell for cell in self._begun(queued)}
        for cell in cells:
            if cell.name not in begun:
                discard_if_refused(self.folder(cell))
        merged = begun | {cell.name: cell for cell in cells}
        write_atomically(self.manifest, Manifest(cells=list(merged.values())).model_dump_json(indent=1).encode())

    def is_finished(self, cell: Cell) -> bool:
        try:
            return self.folder(cell).holds_run() and read_state(self.folder(cell)).status == "finished"
        except UsageError:
            return False  # a damaged run fails when its turn comes, and holds up no other

    def claim(self, cell: Cell) -> Claim:
        """Begin the cell's run, or take it up from its last checkpoint."""
        folder = self.folder(cell)
        return reopen_run(folder) if folder.holds_run() else new_run(cell.settings, folder.path)

    def _begun(self, queued: Collection[str]) -> list[Cell]:
        return [cell for cell in self.cells() if cell.name in queued or self._has_trained(cell)]

    def _has_trained(self, cell: Cell) -> bool:
        """A run that was refused at its start has nothing to lose."""
        folder = self.folder(cell)
        return folder.holds_run() and (folder.results.exists() or read_state(folder).exit_code != 2)
