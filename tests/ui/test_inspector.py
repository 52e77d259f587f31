import fcntl
import re
from pathlib import Path

import numpy as np
from support import tiny_run
from ui.driving import RECORDED, copy_of, using

from cltui.runs.snapshots import REASONS, read_snapshot
from cltui.runs.watcher import read_state

STATE = read_state(RECORDED)
LAST, BEFORE = read_snapshot(RECORDED, 4), read_snapshot(RECORDED, 3)


async def test_sorting_by_loss_shows_the_hardest_image_pixel_for_pixel_with_its_figures():
    worst = LAST.losses.argmax()
    async with using(RECORDED) as user:
        await user.press("b", "s")
        await user.sees(f"image {LAST.ids[worst]}", "exemplar")
        for fact in (
            f"label {STATE.classes[LAST.labels[worst]]}",
            f"{LAST.confidences[worst]:.0%} {STATE.classes[LAST.predictions[worst]]}",
            f"loss {LAST.losses[worst]:.3f} distance {LAST.distances[worst]:.3f}",
            f"picked task {LAST.picked_task[worst] + 1}, {REASONS[LAST.picked_by[worst]]}",
        ):
            assert fact in user.words("exemplar")
        region, pixels = user.app.screen.query_one("#exemplar").region, []
        for strip in user.strips()[region.y : region.bottom]:
            if cells := [
                style for text, style, _ in strip.crop(region.x, region.right) for _ in range(text.count("▀"))
            ]:
                pixels += [[cell.color.triplet.red for cell in cells], [cell.bgcolor.triplet.red for cell in cells]]
        np.testing.assert_array_equal(pixels, LAST.images[worst, ..., 0])
        await user.press("r")
        await user.sees(f"loss {LAST.losses.min():.3f}", "exemplar")


async def test_one_key_shows_only_the_misclassified_images(blobs, tmp_path):
    folder = tiny_run(blobs, tmp_path / "run", {"train.steps": 2})
    snapshot = read_snapshot(folder, 2)
    wrong = snapshot.ids[snapshot.predictions != snapshot.labels]
    assert 0 < len(wrong) < len(snapshot.ids)
    async with using(folder) as user:
        await user.press("b", "m", "end")
        await user.sees(f"{len(wrong)} misclassified", "images")
        await user.sees(f"{len(wrong)} of {len(wrong)}", "exemplar")
        assert "prediction ✗" in user.words("exemplar")
        await user.press("m")
        await user.sees(f"{len(snapshot.ids)} held", "images")


async def test_what_a_boundary_added_evicted_and_kept_matches_the_trainers_counts():
    async with using(RECORDED) as user:
        await user.press("b")
        for update in (STATE.buffers[4], STATE.buffers[3]):
            for change in ("added", "evicted", "kept"):
                await user.press("c")
                await user.sees(f"· {getattr(update, change)} {change} ·", "images")
                await user.sees(f"status {change}", "exemplar")
            await user.press("c", "left_square_bracket")
        await user.sees("after task 3 of 5")


async def test_a_typed_filter_narrows_the_gallery_and_a_typo_gets_a_suggestion():
    limit = float(np.median(LAST.distances)) + 1e-4
    expected = np.sum((LAST.distances > limit) & (LAST.picked_by == REASONS.index("random")))
    async with using(RECORDED) as user:
        await user.press("b", "slash")
        await user.type("distanse>1")
        await user.press("enter")
        await user.sees("Did you mean distance?")
        await user.type(f"random distance > {limit}")
        await user.press("enter")
        await user.sees(f"· {expected} random", "images")
        await user.press("escape")
        await user.sees("30 held", "images")


async def test_choosing_a_class_in_the_tree_shows_its_images_and_its_map():
    name, held = STATE.classes[9], np.sum(LAST.labels == 9)
    async with using(RECORDED, (200, 60)) as user:
        await user.press("b")
        await user.sees(f"└ {name}", "tasks")
        await user.click(f"└ {name}", "tasks")
        await user.sees(f"· {held} held", "images")
        await user.sees(f"Feature map · {name}")
        assert f"{held} held · gap" in user.words("map") and "◉" in user.words("map")
        await user.press("up", "up")
        await user.sees(f"· {STATE.buffers[4].counts[4]} held", "images")


async def test_the_buffer_of_a_finished_run_cannot_be_edited(tmp_path):
    folder = copy_of(RECORDED, tmp_path / "run")
    async with using(folder) as user:
        await user.press("b", "d")
        await user.sees("This run has ended")
    assert not folder.control.exists()


async def test_the_buffer_in_view_is_exported():
    async with using(RECORDED) as user:
        await user.press("b", "left_square_bracket", "e", "enter")
        await user.sees("Exported 30 images")
    assert {int(path.stem) for path in Path("recorded-buffer-4").glob("*/*.png")} == set(BEFORE.ids)


async def test_a_damaged_snapshot_is_reported_in_place_of_the_images(tmp_path):
    folder = copy_of(RECORDED, tmp_path / "run")
    folder.snapshot(4).write_bytes(b"damaged")
    async with using(folder) as user:
        await user.press("b")
        await user.sees("Cannot read the buffer snapshot", "images")


async def test_the_inspector_shows_each_boundary_as_it_comes_also_under_a_dialog(tmp_path):
    """No heartbeat comes between the events here, so one that went to the hidden dashboard would never be shown."""
    folder = copy_of(RECORDED, tmp_path / "run")
    first, *later = re.findall(r'(?s).*?"task_finished".*?\n', folder.events.read_text())
    folder.events.write_text(first)
    with folder.lock.open("w") as lock, folder.events.open("a", buffering=1) as events:
        fcntl.flock(lock, fcntl.LOCK_EX)
        async with using(folder, shows="task 1/5") as user:
            await user.press("b")
            for task, lines in enumerate(later, 2):
                if task == 5:
                    await user.press("slash")
                events.write(lines)
                await user.sees(f"task {task}/5 · done")
