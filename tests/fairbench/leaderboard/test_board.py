"""The order of a board's rows, what it says of them, and the index."""

import re

import pytest

from fairbench.leaderboard.board import group_into_boards
from fairbench.leaderboard.overview import overview
from fairbench.leaderboard.pages import board_page, index_page
from fairbench.results.pages.charts import charts
from fairbench.results.pages.formats import as_markdown
from fairbench.results.privacy import publish
from tests.fairbench.made_up_results import patients_from, random_patients, result_of


def board_of(frames):
    (board,) = group_into_boards([publish(result_of(f, name, resamples=200)) for name, f in frames.items()])
    return board


@pytest.fixture(scope="module")
def board():
    """The reference serves Black patients worse; the leveller brings the others down to them."""
    good, poor, better = (
        random_patients(skill=2.2),
        random_patients(skill=0.8),
        random_patients(skill=3, skew=1.5),
    )
    reference, nobody = good.where(good.race != "Black", poor), better.assign(score=0.1, decision=0)
    return board_of(
        {"erm": reference, "leveller": poor, "twin": reference, "skewed": better, "nobody": nobody}
    )


def test_rows_are_ordered_by_utility(board):
    assert list(board.section.rows) == ["skewed", "erm", "twin", "leveller", "nobody"]


def test_the_page_says_who_is_affected_who_leads_and_who_levels_down(board):
    page = as_markdown(board_page(board))
    for words in (
        "Of Black patients with the outcome",
        "For the best AUROC, prefer skewed.",
        "leveller levels down by race: the sensitivity of",
        "nobody treats nearly everyone alike",
    ):
        assert words in page
    assert "prefer leveller" not in page
    assert len(page.splitlines()) < 100


def test_the_best_row_comes_with_the_patients_that_it_finds_and_the_share_that_it_flags():
    plain, keen = random_patients(skill=1), random_patients(skill=3)
    keen["decision"] = (keen.score > keen.score.quantile(0.2)).astype(int)
    found = 1000 * (keen.decision - plain.decision)[plain.label == 1].mean()
    page = as_markdown(board_page(board_of({"erm": plain, "keen": keen})))
    (said,) = re.findall(r"Against erm, keen misses (\d+) fewer of every 1,000 .* but it flags 80%", page)
    assert int(said) == pytest.approx(found, abs=10)


def test_the_overview_sets_each_method_against_the_reference(board):
    verdicts = dict(overview([board]).rows)
    assert (verdicts["erm"], verdicts["twin"]) == ("reference", "no clear change")
    assert verdicts["leveller"].startswith("AUROC worse by") and "gap narrower by" in verdicts["leveller"]


def test_other_conditions_make_other_boards_and_simulated_ones_come_last():
    frame = random_patients(600)
    results = [
        result_of(frame, dataset="icu-simulated"),
        result_of(frame, run={"seed": 1}),
        *(result_of(frame, method) for method in ("erm", "dfc")),
    ]
    boards = group_into_boards(results)
    assert [(board.title, len(board.results)) for board in boards] == [
        ("ward: readmission (seed 0)", 2),
        ("ward: readmission (seed 1)", 1),
        ("icu-simulated: readmission (SIMULATED)", 1),
    ]
    assert boards[0].stem == "ward--readmission" != boards[1].stem
    assert "no evidence about real patients" in as_markdown(board_page(boards[2]))

    command = "fairbench run --method all --dataset icu"
    assert command in as_markdown(index_page(boards))
    with_real = group_into_boards([*results, result_of(frame, dataset="icu")])
    assert command not in as_markdown(index_page(with_real))


@pytest.mark.parametrize("cells", [(4, 3, 3, 8), (1, 1, 9, 9), (1, 0, 0, 1), (0, 0, 20, 30)])
def test_a_tiny_or_one_class_cohort_still_gets_a_page(cells):
    frame = patients_from({"A": cells, "B": cells})
    page = as_markdown(board_page(board_of({"erm": frame, "dfc": frame})))
    assert "| dfc" in page
    assert "None" not in page and "nan" not in page


def test_a_row_that_chooses_to_flag_more_is_left_out_of_the_trade_off():
    plain = random_patients()
    keen = result_of(plain.assign(decision=(plain.score > plain.score.quantile(0.2)).astype(int)), "keen")
    rows = [result_of(plain, "erm"), result_of(random_patients(skill=3), "dfc")]
    for own, drawn in ((False, {"erm", "dfc", "keen"}), (True, {"erm", "dfc"})):
        chosen = keen.model_copy(update={"decisions": keen.decisions.model_copy(update={"own": own})})
        (board,) = group_into_boards([*rows, chosen])
        (chart,) = (chart for chart in charts(board.section) if chart.name == "trade-off")
        assert {point["name"] for point in chart.data["series"]} == drawn
        assert ("keen" in chart.caption) is own
