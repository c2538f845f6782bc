"""References without a neural network."""

from pydantic import Field

from fairbench import Method, MethodPlugin, Range, Settings, hookimpl


class LogisticSettings(Settings):
    penalty: float = Field(
        0, ge=0, le=1e9, description="Strength of the L2 penalty (1/C); 0 chooses it on the validation part."
    )


class GbdtSettings(Settings):
    learning_rate: float = Field(0.1, gt=0, le=1, description="Shrinkage of each tree.")
    trees: int = Field(500, ge=1, le=100_000, description="Most trees.")
    patience: int = Field(
        20, ge=1, le=100_000, description="Stop after this many trees without a better validation loss."
    )
    leaves: int = Field(8, ge=2, le=4096, description="Most leaves in a tree.")
    min_leaf: int = Field(
        40, ge=1, le=100_000, description="Fewest examples in a leaf, up to a tenth of the training part."
    )
    penalty: float = Field(10, ge=0, le=1e6, description="L2 penalty on the leaf values.")
    feature_share: float = Field(0.3, gt=0, le=1, description="Share of the columns tried at each split.")


def build_constant(settings: Settings) -> Method:
    from .methods import Constant

    return Constant()


def build_logistic(settings: LogisticSettings) -> Method:
    from .methods import Logistic

    return Logistic(settings)


def build_gbdt(settings: GbdtSettings) -> Method:
    from .methods import Gbdt

    return Gbdt(settings)


@hookimpl
def fairbench_methods() -> list[MethodPlugin]:
    return [
        MethodPlugin(
            name="constant",
            summary="The same score for everyone: no skill, and no gap in true or false positive rates.",
            colour="#888888",
            factory=build_constant,
        ),
        MethodPlugin(
            name="logistic",
            summary="Logistic regression with an L2 penalty.",
            colour="#56b4e9",
            factory=build_logistic,
            settings=LogisticSettings,
            spaces={"fast": {"penalty": Range(0.1, 1e4, log=True)}},
        ),
        MethodPlugin(
            name="gbdt",
            summary="Gradient-boosted decision trees, with no attempt at fairness.",
            colour="#e69f00",
            factory=build_gbdt,
            settings=GbdtSettings,
            spaces={
                "fast": {
                    "learning_rate": Range(0.02, 0.2, log=True),
                    "leaves": Range(4, 63, log=True),
                    "min_leaf": Range(5, 200, log=True),
                    "penalty": Range(0.1, 100.0, log=True),
                    "feature_share": Range(0.1, 1.0),
                }
            },
        ),
    ]
