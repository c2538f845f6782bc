"""Ranks, the frontier, flags and the summary."""

import pytest

from fairbench.leaderboard import summary
from fairbench.leaderboard.board import group_into_boards
from fairbench.leaderboard.documents import as_markdown
from fairbench.leaderboard.pages import board_page, index_page
from fairbench.results.privacy import publish
from tests.fairbench.made_up_results import patients_from, random_patients, result_of


def board_of(frames):
    (board,) = group_into_boards([publish(result_of(f, name, resamples=200)) for name, f in frames.items()])
    return board


@pytest.fixture(scope="module")
def levelling():
    """The reference serves Black patients worse; the leveller brings the others down to them."""
    good, poor = random_patients(skill=2.2), random_patients(skill=0.8)
    return {"erm": good.where(good.race != "Black", poor), "leveller": poor}


@pytest.fixture(scope="module")
def board(levelling):
    better = random_patients(skill=3, skew=1.5)
    nobody = better.assign(score=0.1, decision=0)
    return board_of({**levelling, "twin": levelling["erm"], "skewed": better, "nobody": nobody})


def test_rows_are_ranked_by_utility_and_ties_share_a_rank(board):
    ranks = {label: board.rank(label, "auroc") for label in board.rows}
    assert list(ranks.items()) == [("skewed", 1), ("erm", 2), ("twin", 2), ("leveller", 4), ("nobody", 5)]


def test_the_frontier_leaves_out_beaten_and_constant_rows():
    frames = {
        "strong": random_patients(skill=3, skew=1.5),
        "fair": random_patients(skill=1.5),
        "beaten": random_patients(skill=1, skew=1.5),
    }
    board = board_of({**frames, "nobody": frames["fair"].assign(score=0.1, decision=0)})
    assert board.frontier("auroc") == ["strong", "fair"]


def test_the_summary_says_who_leads_levels_down_and_is_constant(board):
    said = " ".join(summary.shown(board))
    assert "Best AUROC: skewed." in said
    assert "leveller levels down by race" in said
    assert "nobody is near-constant" in said
    assert (
        "AUROC, against erm: clearly better for skewed; clearly worse for leveller; a tie for the rest."
        in said
    )
    assert "no proof of fairness" in " ".join(summary.not_shown(board))


def test_levelling_down_is_not_alleged_where_a_group_is_hidden(levelling):
    def with_small_group(frame):
        return frame.assign(
            race=frame.race.where(frame.index >= 180, "Small" + (frame.index % 4).astype(str))
        )

    board = board_of({name: with_small_group(frame) for name, frame in levelling.items()})
    assert not any("race" in some for some in board.comparison.levelled_down.get("leveller", {}).values())
    assert "Levelling down is not judged" in " ".join(summary.not_shown(board))


def test_other_conditions_make_other_boards_and_simulated_ones_come_last():
    frame = random_patients(600)
    results = [
        result_of(frame, dataset="icu-simulated"),
        result_of(frame, run={"seed": 1}),
        *(result_of(frame, method) for method in ("erm", "dfc")),
    ]
    boards = group_into_boards(results)
    assert [(board.title, len(board.rows)) for board in boards] == [
        ("ward: readmission (seed 0)", 2),
        ("ward: readmission (seed 1)", 1),
        ("icu-simulated: readmission (SIMULATED)", 1),
    ]
    assert boards[0].stem == "ward--readmission" != boards[1].stem
    assert "no evidence about real patients" in as_markdown(board_page(boards[2]), "")

    command = "fairbench run --method all --dataset icu --task all --data FOLDER"
    assert command in as_markdown(index_page(boards), "")
    with_real = group_into_boards([*results, result_of(frame, dataset="icu")])
    assert command not in as_markdown(index_page(with_real), "")


@pytest.mark.parametrize("cells", [(4, 3, 3, 8), (1, 1, 9, 9), (1, 0, 0, 1), (0, 0, 20, 30)])
def test_a_tiny_or_one_class_cohort_still_gets_a_page(cells):
    frame = patients_from({"A": cells, "B": cells})
    page = as_markdown(board_page(board_of({"erm": frame, "dfc": frame})), "")
    assert "| dfc" in page
    assert "None" not in page and "nan" not in page
