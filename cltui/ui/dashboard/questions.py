"""The dashboard's dialogs."""

from cltui.runs.claim import Claim
from cltui.ui.kit.dialogs import Choice, Prompt
from cltui.ui.kit.overrides import parse_line
from cltui.ui.view import RunView
lazy from cltui.runs.fork import fork_run  # it reads checkpoints, and NumPy would delay the first frame


def quit_choice(view: RunView) -> Choice:
    doing = "paused" if view.state.status == "paused" else "running"
    question = (
        f"{view.folder.path.name} is still {doing}.\n\n"
        "Stopping saves a checkpoint, which `cltui resume` continues from.\n"
        "If you leave it, `cltui open` brings this screen back."
    )
    return Choice("Quit", question, {"stop": "Stop training", "leave": f"Leave it {doing}"})


def fork_prompt(view: RunView) -> Prompt[Claim]:
    after_task = min(view.boundary + 1, len(view.state.tasks) - 1)  # after the last one, there is nothing to train
    return Prompt(
        f"Fork after task {after_task}",
        f"A new run starts from the weights and the buffer after task {after_task}. This one is left as it is.\n\n"
        "Settings to change, as KEY=VALUE with spaces between:",
        lambda line: fork_run(view.folder, after_task, parse_line(line)),
        example="train.lr=0.0005 buffer.selection=random",
    )
