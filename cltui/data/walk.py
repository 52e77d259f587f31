"""Finding the image files under a folder, among everything else that lies there."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from cltui.config.errors import UsageError
from cltui.data.classes import natural_key
from cltui.data.dataset import Report
from cltui.data.limits import MAX_FOLDER_DEPTH, MAX_FOLDER_ENTRIES, check_count

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
"""Pillow is held to these, because some of its other readers start outside programs."""
READABLE = {"jpg", "jpeg", "jpe", "jfif", "png", "bmp", "gif", "webp", "tif", "tiff", "jp2", "avif"}
READABLE |= {"pbm", "pgm", "ppm", "pnm"}
UNREADABLE = {"heic", "heif", "jxl", "dng", "cr2", "cr3", "nef", "arw", "orf", "raf", "rw2", "dcm"}
"""Pictures that we cannot decode. They are found all the same, so that they are named and not quietly lost."""
JUNK = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}


@dataclass
class Folder:
    path: Path
    files: list[str] = field(default_factory=list)
    """The paths of the images that lie directly in it. Strings, because a million Paths are slow."""
    children: dict[str, Folder] = field(default_factory=dict)
    """The subfolders that have an image somewhere below them."""
    empty: list[str] = field(default_factory=list)
    """The names of the others."""

    def all_files(self) -> list[str]:
        return self.files + [file for child in self.children.values() for file in child.all_files()]


def suffix_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def walk(root: Path, report: Report) -> Folder:
    """Links are followed, except those that lead back to a folder on the way down."""
    seen = 0

    def visit(path: Path, above: frozenset[Path], depth: int) -> Folder:
        nonlocal seen
        check_count(depth, MAX_FOLDER_DEPTH, "levels of folders", root)
        folder, real = Folder(path), path.resolve()
        if real in above:
            return folder
        files, subfolders = [], []
        with os.scandir(path) as entries:
            for entry in entries:
                if seen % 256 == 0:
                    report("Finding images", seen, 0)
                seen += 1
                check_count(seen, MAX_FOLDER_ENTRIES, "files and folders", root)
                if entry.name.startswith(".") or entry.name.endswith("~") or entry.name.lower() in JUNK:
                    continue
                if entry.is_dir():
                    subfolders.append(entry.name)
                elif _is_image(entry):
                    files.append((natural_key(entry.name), entry.path))
        folder.files = [file for _, file in sorted(files)]
        for name in sorted(subfolders, key=natural_key):
            child = visit(path / name, above | {real, *real.parents}, depth + 1)
            if child.files or child.children:
                folder.children[name] = child
            else:
                folder.empty.append(name)
        return folder

    try:
        return visit(root, frozenset(), 0)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _is_image(entry: os.DirEntry[str]) -> bool:
    suffix = suffix_of(entry.name)
    if suffix in READABLE or suffix in UNREADABLE:
        return entry.is_file() or not Path(entry.path).exists()  # a broken link is named later, as unreadable
    if suffix.isalpha() or not entry.is_file():
        return False
    try:  # saved from the web, images often have no extension, or one such as `.jpg?w=640`
        with Image.open(entry.path, formats=FORMATS):
            return True
    except Exception:
        return False
