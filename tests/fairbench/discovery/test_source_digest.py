import pytest

from fairbench.discovery.source_digest import _versions, source_digest

FILES = {
    "pack/__init__.py": "",
    "pack/method/__init__.py": "def factory():\n    from .model import Model\n",
    "pack/method/model.py": "import json\nimport loose\nfrom pack import shared\n",
    "pack/method/codes.toml": "",
    "pack/shared.py": "",
    "pack/other.py": "",
    "loose.py": "",
}


@pytest.mark.parametrize("edited", FILES)
def test_it_covers_what_is_imported_and_no_more(tmp_path, monkeypatch, edited):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    before = source_digest("pack.method")
    (tmp_path / edited).write_text(FILES[edited] + "x = 1\n")
    assert (source_digest("pack.method") == before) == (edited == "pack/other.py")


def test_it_covers_the_version_of_an_imported_library(tmp_path, monkeypatch):
    metadata = tmp_path / "boost.dist-info" / "METADATA"
    metadata.parent.mkdir()
    (tmp_path / "booster.py").write_text("def factory():\n    import boost.trees\n")
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for version in (1, 2, 1):
        metadata.write_text(f"Name: boost\nVersion: {version}\n")
        _versions.cache_clear()
        digests.append(source_digest("booster"))
    assert digests[0] == digests[2] != digests[1]


@pytest.mark.parametrize("module", ["fairbench.runner.moved_away", "no_such_package"])
def test_an_unknown_module_is_an_error(module):
    with pytest.raises(ModuleNotFoundError, match=module):
        source_digest(module)


@pytest.mark.parametrize(
    ("module", "edited", "counts"),
    [
        *(("box.sub.reader", name, True) for name in ("box/sub/q.sql", "box/c.tsv", "box/data/2024/weights")),
        ("box.sub.reader", "box/other/codes.tsv", False),
        ("box.sub.reader", "box/sub/.reader.py.swp", False),
        *(("single", name, True) for name in ("query.sql", "tables/codes.tsv", "any.lst")),
        ("single", "results.csv", False),
    ],
)
def test_it_covers_data_files_of_any_kind(tmp_path, monkeypatch, module, edited, counts):
    files = dict.fromkeys(["box/__init__.py", "box/sub/reader.py", "box/other/more.py", edited], "")
    files["single.py"] = 'READS = "query.sql", "tables", f"{__name__}.lst", ".", "/", ""\n'
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    before = source_digest(module)
    (tmp_path / edited).write_text("1")
    assert (source_digest(module) != before) == counts
