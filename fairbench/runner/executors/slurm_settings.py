"""The settings under `--set slurm.KEY`, and what they ask of sbatch."""

import re
import shlex
from typing import Any, Literal

from pydantic import Field, field_validator

from fairbench.contract.settings import Settings

WORD = r"^[\w.,:@-]*$"
LONG_OPTION = re.compile(r"--([a-z][a-z-]*)(?:=(.+))?")
# Submitit finds its jobs and their results through these.
RESERVED = ("array", "output", "error", "open-mode", "signal", "wrap", "wait", "nodes", "ntasks")


class SlurmSettings(Settings):
    partition: str = Field("", pattern=WORD, description="Partition; the cluster's default if empty.")
    account: str = Field("", pattern=WORD, description="Account to charge; your default if empty.")
    qos: str = Field("", pattern=WORD, description="Quality of service; your default if empty.")
    constraint: str = Field(
        "", pattern=r"^[\w.,:@&|*()\[\]-]*$", description="Features that a node must have, such as a100|h100."
    )
    gpus: int = Field(0, ge=0, le=64, description="GPUs for each job. Only a language model uses several.")
    gpu_type: str = Field("", pattern=WORD, description="Kind of GPU, such as a100; any if empty.")
    cpus: int = Field(1, ge=1, description="Cores for each job. Only text preparation uses more than one.")
    memory_gb: int = Field(8, ge=1, description="Memory for each job.")
    minutes: int = Field(240, ge=1, description="Time limit of each job.")
    text_gpus: int | None = Field(None, ge=0, le=64, description="In place of `gpus`, for preparing notes.")
    text_memory_gb: int | None = Field(None, ge=1, description="In place of `memory_gb`, likewise.")
    text_minutes: int | None = Field(None, ge=1, description="In place of `minutes`, likewise.")
    options: str = Field("", description="Other sbatch options, such as '--exclusive --mail-type=END'.")
    cluster: Literal["slurm", "local"] = Field(
        "slurm", description="`local` rehearses on this machine, starting every job of a stage at once."
    )

    @field_validator("options")
    @classmethod
    def _readable(cls, text: str) -> str:
        _parse(text)
        return text

    def request(self, *, for_text: bool) -> dict[str, Any]:
        """Submitit's parameters for the jobs of one stage. It leaves out an option that is None."""

        def amount(key: str) -> int:
            for_notes = getattr(self, f"text_{key}")
            return for_notes if for_text and for_notes is not None else getattr(self, key)

        options = _parse(self.options)
        gres = ":".join(filter(None, ["gpu", self.gpu_type, str(amount("gpus"))]))
        # Slurm refuses a job that asks for memory in two ways.
        own_memory = any(name.startswith("mem_per_") for name in options)
        return {
            "job_name": "fairbench",
            "time": amount("minutes"),
            "cpus_per_task": self.cpus,
            "mem": None if own_memory else f"{amount('memory_gb')}GB",
            "gres": gres if amount("gpus") else None,
            **{key: getattr(self, key) or None for key in ("partition", "account", "qos", "constraint")},
            # Submitit names itself here by default, and a cluster that tracks these keys refuses that.
            "wckey": None,
            "additional_parameters": options,
        }


def _parse(text: str) -> dict[str, str | bool]:
    options: dict[str, str | bool] = {}
    for word in shlex.split(text):
        if not (word.isprintable() and (option := LONG_OPTION.fullmatch(word))):
            raise ValueError("write each option as --name or --name=value, with spaces between them")
        if option[1] in RESERVED:
            raise ValueError(f"--{option[1]} is set for you. Leave it out")
        # Spelt as submitit spells its own, it replaces that one instead of standing beside it.
        options[option[1].replace("-", "_")] = option[2] or True
    return options
