"""What a board's evidence does and does not show, in plain words."""

from collections.abc import Iterator

from fairbench.leaderboard.board import Board, partly_hidden
from fairbench.results.sentences import cautions, findings
from fairbench.scoring.scores import LEVEL

SIMULATED = (
    "These patients are simulated. The board shows that the methods run and how they behave on a made-up "
    "cohort. It is no evidence about real patients."
)


def shown(board: Board) -> list[str]:
    sentences = [s.removeprefix("! ") for s in findings(board.rows, board.comparison, board.columns)]
    return [*sentences, *_against_reference(board)] or [
        "Nothing can be concluded from the published figures."
    ]


def not_shown(board: Board) -> Iterator[str]:
    yield from board.cohort.remarks
    for name, metric in board.columns.items():
        gaps = (scores.metrics.get(name) for scores in board.rows.values() if not scores.near_constant)
        tests = [gap.p_value for gap in gaps if gap and gap.p_value is not None]
        if within := sum(p_value > LEVEL for p_value in tests):
            which = "every row tested" if within == len(tests) else f"{within} of {len(tests)} rows"
            yield (
                f"The mean {metric.label} is within chance for {which}. "
                "That is no proof of fairness: a smaller gap may have gone unseen."
            )
    yield from cautions(board.rows, board.columns)
    if len(board.rows) == 1:
        yield "There is one row, so nothing is compared."
    elif board.utilities and (lone := [r for r in board.rows if board.rank(r, board.utilities[0]) is None]):
        yield f"Not ranked, since no paired test can be made from their files: {', '.join(lone)}."
    if hidden := dict.fromkeys(name for scores in board.rows.values() for name in partly_hidden(scores)):
        yield (
            f"Some groups' rates by {', '.join(hidden)} are hidden, since they would give away a count from "
            "1 to 10. Levelling down is not judged where they are."
        )
    if not board.run.trials:
        yield "No method was tuned, so the order may change with tuning."
    yield (
        "The intervals reflect which patients were sampled. They do not cover other seeds, other hospitals, "
        "or bias in how the labels were recorded."
    )


def _against_reference(board: Board) -> Iterator[str]:
    comparison, reference = board.comparison, board.comparison.reference
    if reference is None:
        return
    aside = (
        ", near-constant ones aside" if any(scores.near_constant for scores in board.rows.values()) else ""
    )
    for name, metric in board.columns.items():
        rivals = [
            label
            for label, scores in board.rows.items()
            if not scores.near_constant and label != reference and comparison.between(label, reference, name)
        ]
        if not rivals:
            continue
        better, worse = ("smaller", "larger") if metric.kind == "gap" else ("better", "worse")
        verdicts = {
            better: [label for label in rivals if comparison.beats(label, reference, name)],
            worse: [label for label in rivals if comparison.beats(reference, label, name)],
        }
        clear = [f"clearly {word} for {', '.join(labels)}" for word, labels in verdicts.items() if labels]
        ties = len(rivals) - sum(map(len, verdicts.values()))
        if not clear:
            yield f"{metric.label}: no method clearly differs from {reference}{aside}."
        else:
            if ties:
                clear.append("a tie for the rest")
            yield f"{metric.label}, against {reference}: {'; '.join(clear)}."
