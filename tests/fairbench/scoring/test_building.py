import pytest

from fairbench import MetricPlugin
from fairbench.discovery.registry import installed
from fairbench.scoring import MeanMetric, build_metrics


@pytest.mark.parametrize(
    "factory",
    [lambda _: 1 / 0, lambda _: "not a metric", lambda _: MeanMetric("Mine", lambda *_: 1 / 0, True)],
)
def test_a_broken_metric_is_reported_and_the_rest_are_built(capsys, factory):
    sound = installed().of_kind("metric")
    plugins = [MetricPlugin(name="mine", summary="", factory=factory), *sound.values()]
    assert list(build_metrics((plugin, plugin.settings()) for plugin in plugins)) == list(sound)
    assert "the metric 'mine' is broken" in capsys.readouterr().err
