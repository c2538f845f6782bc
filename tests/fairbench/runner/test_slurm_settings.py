import pytest

from fairbench import UserError
from fairbench.contract.settings import validate
from fairbench.runner.executors.slurm_settings import SlurmSettings


@pytest.fixture
def flags(tmp_path, monkeypatch):
    """The options in the script that submitit writes for sbatch."""
    submitit = pytest.importorskip("submitit")
    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", lambda *_: 2)

    def written(*stages, **settings):
        executor = submitit.SlurmExecutor(tmp_path)
        for stage in stages:
            request = validate("slurm", SlurmSettings, settings).request(for_text=stage == "text")
            executor.update_parameters(**request)
        script = executor._make_submission_file_text("true", "uid")
        return [line.removeprefix("#SBATCH --") for line in script.splitlines() if line.startswith("#SBATCH")]

    return written


def test_the_default_job_asks_for_nothing_that_a_cluster_may_refuse(flags):
    asked = flags("train")
    assert {"mem=8GB", "time=240", "cpus-per-task=1"} <= set(asked)
    assert not [flag for flag in asked if flag.startswith(("wckey", "gres", "qos", "partition", "account"))]


def test_notes_can_have_a_larger_job_than_training(flags):
    settings = {"text_gpus": 2, "text_memory_gb": 200, "gpu_type": "a100", "qos": "long", "constraint": "a|b"}
    assert {"gres=gpu:a100:2", "mem=200GB", "qos=long", "constraint='a|b'"} <= set(flags("text", **settings))
    later = flags("text", "train", **settings)
    assert [flag for flag in later if flag.startswith(("gres", "mem"))] == ["mem=8GB"]


def test_other_options_are_added_or_replace_ours(flags):
    asked = flags(
        "train", options="--exclusive --comment='a $(b)' --job-name=mine --mem-per-cpu=2G --wckey=k"
    )
    assert {"exclusive", "comment='a $(b)'", "wckey=k"} <= set(asked)
    assert [flag for flag in asked if flag.startswith(("job-name", "mem"))] == [
        "job-name=mine",
        "mem-per-cpu=2G",
    ]


@pytest.mark.parametrize("options", ["-p gpu", "--comment='a\nb'", "--output=x", "--comment='open"])
def test_unclear_options_are_refused(options):
    with pytest.raises(UserError, match=r"slurm\.options"):
        validate("slurm", SlurmSettings, {"options": options})
