"""The mean log-odds of other methods' stored scores."""

from pydantic import Field

from fairbench import Method, MethodPlugin, Needs, Settings, hookimpl


class EnsembleSettings(Settings):
    members: tuple[str, ...] = Field(
        ("gbdt", "erm", "logistic"),
        min_length=1,
        max_length=50,
        description="The methods whose scores are averaged, each with its own settings.",
    )


def build(settings: EnsembleSettings) -> Method:
    from .method import Ensemble

    return Ensemble()


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="ensemble",
            summary="The average of other methods' scores, by default those of gbdt, erm and logistic.",
            colour="#8c6d31",
            factory=build,
            settings=EnsembleSettings,
            needs=Needs(prepared_inputs=False),
            reads="members",
        )
    ]
