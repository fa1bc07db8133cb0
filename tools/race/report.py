"""Renders the results as Markdown and as a chart."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt

from race.results import ARITHMETICS, EXTRA_NETWORKS, NETWORKS, PEERS, Row, summary

WIN, LOSS = "#2f6fb3", "#c8553d"
TITLES = NETWORKS | EXTRA_NETWORKS
LOSSES_LISTED = 12


def markdown(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *body)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def threads_label(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"


def of(rows: Sequence[Row], race: str, threads: int) -> list[Row]:
    return [row for row in rows if (row.race, row.threads) == (race, threads)]


def summaries(rows: Sequence[Row], threads: Sequence[int]) -> str:
    counted = [row for row in rows if row.name not in EXTRA_NETWORKS]
    body = [
        [
            race,
            *(
                summary(chosen) if (chosen := of(counted, race, n)) else ""
                for n in threads
            ),
        ]
        for race in dict.fromkeys(row.race for row in counted)
    ]
    return markdown(["Work", *map(threads_label, threads)], body)


def networks(rows: Sequence[Row], threads: int) -> str:
    """Strider's milliseconds, and its speed-up over the best peer."""
    cells = {
        (
            row.name,
            row.race,
        ): f"{row.ms['native']:.1f} ms, {row.speedup:.2f}x {PEERS[row.best_peer]}"
        for row in rows
        if row.is_network and row.threads == threads
    }
    body = [
        [title, *(cells.get((name, f"networks, {each}"), "") for each in ARITHMETICS)]
        for name, title in TITLES.items()
    ]
    return markdown(
        [threads_label(threads), *ARITHMETICS], [line for line in body if any(line[1:])]
    )


def errors(rows: Sequence[Row], threads: int) -> str:
    body = [
        [
            TITLES[row.name],
            f"{row.errors['native']:.1e}",
            f"{row.errors['openvino']:.1e}",
        ]
        for row in of(rows, "networks, fast", threads)
    ]
    return markdown(["Error", "Strider, fast", "OpenVINO"], body)


def losses(rows: Sequence[Row]) -> str:
    """The layers that lose by most."""
    losing = [row for row in rows if not row.is_network and row.speedup < 1]
    body = [
        [
            row.race,
            f"`{row.name}`",
            f"`{row.kernel}`",
            str(row.threads),
            f"{row.speedup:.2f}x",
            f"{row.peak_share:.0%}",
        ]
        for row in sorted(losing, key=lambda row: row.speedup)[:LOSSES_LISTED]
    ]
    return markdown(["Work", "Layer", "Kernel", "Threads", "Speed-up", "Of peak"], body)


def draw(rows: Sequence[Row], threads: int, path: Path) -> None:
    # Text stays text, and the same results give the same file.
    plt.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "strider", "font.size": 9}
    )
    figure, panels = plt.subplots(
        1, len(ARITHMETICS), figsize=(10, 4.4), layout="constrained", sharey=True
    )
    for axes, arithmetic in zip(panels, ARITHMETICS, strict=True):
        shown = [
            row
            for row in of(rows, f"networks, {arithmetic}", threads)
            if row.name in NETWORKS
        ]
        bars = axes.barh(
            [list(NETWORKS).index(row.name) for row in shown],
            [row.speedup for row in shown],
            color=[WIN if row.speedup >= 1 else LOSS for row in shown],
        )
        labels = [f"{row.speedup:.2f}x {PEERS[row.best_peer]}" for row in shown]
        box = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
        axes.bar_label(bars, labels, padding=2, fontsize=7, bbox=box)
        axes.set_title(arithmetic)
        axes.margins(x=0.55)
        axes.axvline(1, color="#444444", linewidth=0.8, zorder=0)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(NETWORKS)), NETWORKS.values())
    panels[0].invert_yaxis()
    figure.supxlabel(
        f"Strider's speed-up over the best peer, {threads_label(threads)}", fontsize=9
    )
    figure.savefig(
        path,
        metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None,
    )
