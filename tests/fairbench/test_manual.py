"""The manual's commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.skipif(sys.platform == "win32", reason="the steps are for a POSIX shell")
def test_the_tutorial_leads_from_a_csv_to_a_report(tmp_path):
    page = ROOT / "docs/tutorial.md"
    subprocess.run([sys.executable, "-c", "".join(blocks(page, "python"))], cwd=tmp_path, check=True)
    script = 'fairbench() { "$PYTHON" -m fairbench "$@"; }\n' + "".join(blocks(page, "sh"))
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Of Black patients with the outcome" in " ".join(done.stdout.split())
    assert "frontier of joint_thresholds" in (tmp_path / "comparison.html").read_text(encoding="utf-8")
    review = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert "The rule helps" in review and "TRIPOD+AI" in review and "band of ten" in review
    assert set(pd.read_csv(tmp_path / "decisions.csv")["decision"]) == {0, 1}


def test_every_link_has_its_page_and_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert PAGES and not broken
