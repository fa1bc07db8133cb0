"""Renders the results as Markdown and as a chart."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt

from race.results import LINES, PEERS, Line, Row, lowest, total, total_ms

COLORS = ("#2f6fb3", "#8db8e3")
# A layer with a lower speed-up over the peer is listed as a loss.
FLOORS = {"onednn": 0.95, "xnnpack": 1}


def markdown(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *body)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def threads_label(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"


def measured_lines(rows: Sequence[Row], threads: Sequence[int]) -> list[Line]:
    return [line for line in LINES if all(line.rows(rows, each) for each in threads)]


def table(rows: Sequence[Row], threads: Sequence[int]) -> str:
    body = []
    for line in measured_lines(rows, threads):
        by_threads = [line.rows(rows, each) for each in threads]
        ratios = [line.combine(chosen, line.peer) for chosen in by_threads]
        alone = [row for row in line.rows(rows, 1) if "pytorch" in row.ms]
        body.append(
            [
                line.title,
                f"{total_ms(by_threads[0], 'native'):,.1f}"
                if line.combine is total
                else "",
                PEERS[line.peer],
                *(f"{ratio:.2f}x" for ratio in ratios),
                f"{line.combine(alone, 'pytorch'):.2f}x" if alone else "",
            ]
        )
    labels = [threads_label(each) for each in threads]
    return markdown(
        ["Work", f"Strider ms, {labels[0]}", "Peer", *labels, "PyTorch, 1 thread"],
        body,
    )


def losses(rows: Sequence[Row], threads: Sequence[int]) -> str:
    """Every row that is below one of the floors."""
    body = [
        [
            row.race,
            f"`{row.name}`",
            f"`{row.kernel}`",
            str(each),
            PEERS[line.peer],
            f"{row.speedup(line.peer):.2f}x",
            f"{row.peak_share:.0%}",
        ]
        for line in LINES
        if line.combine is lowest
        for each in threads
        for row in line.rows(rows, each)
        if round(row.speedup(line.peer), 2) < FLOORS[line.peer]
    ]
    return markdown(
        ["Work", "Layer", "Kernel", "Threads", "Peer", "Speed-up", "Of peak"], body
    )


def draw(rows: Sequence[Row], threads: Sequence[int], path: Path) -> None:
    lines = [
        line for line in measured_lines(rows, threads) if line.combine is not lowest
    ]
    # Text stays text, and the same results give the same file.
    plt.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "strider", "font.size": 9}
    )
    figure, axes = plt.subplots(
        figsize=(7.5, 0.9 + 0.3 * len(lines)), layout="constrained"
    )
    height = 0.8 / len(threads)
    for i, each in enumerate(threads):
        bars = axes.barh(
            [at - 0.4 + (i + 0.5) * height for at in range(len(lines))],
            [line.combine(line.rows(rows, each), line.peer) for line in lines],
            height,
            color=COLORS[i % len(COLORS)],
            label=threads_label(each),
        )
        axes.bar_label(bars, fmt="%.2fx", padding=2, fontsize=7)
    axes.set_yticks(
        range(len(lines)), [f"{line.title} ({PEERS[line.peer]})" for line in lines]
    )
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.margins(x=0.08)
    axes.axvline(1, color="#444444", linewidth=0.8, zorder=0)
    axes.set_xlabel("Strider's speed-up over the peer")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(
        path,
        metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None,
    )
