"""An arm: one reviewer, with its prompt and its anchoring."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from checkrein.errors import BadInput
from checkrein.evals.ab.results import ArmStamp
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.reviewers.config import Anchoring, Level, ModelConfig, ReviewConfig, Reviewer, ValidatorConfig
from checkrein.reviewers.prompts import instructions
from checkrein.reviewers.sources import Files
from checkrein.validation import read_toml

FOLDER_VARIABLE = "CHECKREIN_ARM_DIR"

_REFEREES_OUTPUT_TOKENS = 2048
_WORD = re.compile(rf"""(> *"?)?(?:\$\{{?{FOLDER_VARIABLE}\}}?"?/)?([^\s"';|&<>()]+)""")


class ArmConfig(Reviewer):
    anchoring: Anchoring = "content"
    block_on: Level = "error"
    validator: ValidatorConfig | None = None


class Arm(NamedTuple):
    config: ArmConfig
    prompt: str | None
    folder: Path
    stamp: ArmStamp
    validator_prompt: str | None = None

    @property
    def review_config(self) -> ReviewConfig:
        """The runs go side by side, so each one's parts needn't."""
        config = self.config
        return ReviewConfig(
            reviewers=[config],
            anchoring=config.anchoring,
            block_on=config.block_on,
            validator=config.validator,
            parallel=1,
        )


def load_arm(path: Path, ref: str | None = None) -> Arm:
    """With a `ref`, the file and its prompt are read as that commit has them."""
    folder = path.absolute().parent
    checkout = Checkout(enclosing_root(folder.resolve()) if folder.is_dir() else None)
    files = Files(checkout, ref)
    config = read_toml(ArmConfig, path, f"At {ref}, the arm" if ref else "The arm", files.text)
    prompt = files.prompt(folder / config.prompt) if config.prompt else None
    validator = config.validator
    validator_prompt = files.prompt(folder / validator.prompt) if validator and validator.prompt else None
    commands = (one.command or "" for one in (config, validator) if one)
    command = " ".join(one if isinstance(one, str) else " ".join(one) for one in commands)
    uses_folder, scripts = FOLDER_VARIABLE in command, _scripts_in(command, folder)
    for script in scripts if ref else ():
        inside = checkout.relative(str(script))
        if inside and script != path.absolute() and checkout.read_at(str(ref), inside) != script.read_bytes():
            raise BadInput(
                f"The arm runs {script} from the working tree, and {ref} has another version of it. "
                "Check out each ref in a folder of its own, and give the two arms' files."
            )
    identity = [
        config.model_dump(exclude={"name": True, "prompt": True, "validator": {"name", "prompt"}}),
        instructions(prompt),
        validator_prompt,
        [hashlib.sha256(script.read_bytes()).hexdigest() for script in scripts],
        # Its scripts may use others beside them.
        uses_folder and (checkout.relative(str(folder / "arm")), checkout.root and checkout.root.name),
    ]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    name = ref or config.name or path.stem
    return Arm(config, prompt, folder, ArmStamp(name, config.title, config.anchoring, digest), validator_prompt)


def _scripts_in(command: str, folder: Path) -> list[Path]:
    """The files in the arm's folder that it names and doesn't write to."""
    words = _WORD.findall(command)
    written_to = {word for redirection, word in words if redirection}
    named = (
        (word for _, word in words if word not in written_to and not word.startswith("/"))
        if FOLDER_VARIABLE in command
        else ()
    )
    return [folder / word for word in named if os.path.isfile(folder / word)]  # noqa: PTH113 (a word may be too long for a name)


def load_referee(given: str) -> ModelConfig:
    """A model's name, or a TOML file that has `model` and its settings."""
    if not given.endswith(".toml"):
        return ModelConfig(model=given, max_output_tokens=_REFEREES_OUTPUT_TOKENS)
    config = read_toml(ModelConfig, Path(given), "The model's file")
    if config.model is None:
        raise BadInput(f"The model's file {given}: model is required.")
    return config
