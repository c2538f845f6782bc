import pytest

from tests.fairbench.runner.toy import Toy


@pytest.fixture
def toy(tmp_path, monkeypatch, empty_cache):
    installation = Toy(tmp_path, monkeypatch)
    yield installation
    installation.forget()
