"""Whole screens, as text. After a change to the look: UPDATE_SNAPSHOTS=1 pytest tests/ui/test_snapshots.py"""

import os
from pathlib import Path

import pytest
from ui.driving import RECORDED, using


@pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=["80x24", "200x60"])
async def test_the_screens_of_a_recorded_run_look_as_they_did(size):
    async with using(RECORDED, size) as user:
        for name, keys in {"dashboard": [], "explained": ["4", "down"], "inspector": ["escape", "b", "s"]}.items():
            await user.press(*keys)
            path = Path(__file__).parent / "snapshots" / f"{name}-{size[0]}x{size[1]}.txt"
            if os.environ.get("UPDATE_SNAPSHOTS"):
                await user.pilot.pause(1)
                path.write_text(user.text() + "\n")
            await user.shows_exactly(path.read_text().removesuffix("\n"))
