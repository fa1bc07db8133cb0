"""For each network: its samples, what is measured, and what Strider has to reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from networks.catalog import NETWORKS
from networks.checks import parts_of
from networks.samples import samples

from accuracy import measures, photographs, printed_text

FLOAT, STRIDER = "float32", "Strider"
NNCF, NNCF_IN_ONNX, ONNX_RUNTIME = "NNCF, OpenVINO", "NNCF, ONNX", "ONNX Runtime"
PEERS = (NNCF, NNCF_IN_ONNX, ONNX_RUNTIME)
SQNR, SIZE = "SQNR, dB", "size over float's"
LINES, IOU, TOP1 = "lines exactly right, %", "IoU of text, %", "top-1 agreement, %"
SCORES, BOXES = "SQNR of scores, dB", "SQNR of boxes, dB"

Figures = dict[str, float]  # By measure.
Results = dict[str, Figures]  # By quantizer.


@dataclass(frozen=True)
class Goal:
    measure: str
    bound: float
    source: str  # Where the bound comes from.
    is_ceiling: bool = False

    def is_met(self, figures: Figures) -> bool:
        figure = figures[self.measure]
        return figure < self.bound if self.is_ceiling else figure >= self.bound


@dataclass(frozen=True)
class Task:
    network: str  # A key of NETWORKS.
    title: str
    samples: Callable[[], tuple[np.ndarray, np.ndarray]]  # To calibrate, and to judge.
    # Of some outputs, given those of the float model and its file.
    measure: Callable[[np.ndarray, np.ndarray, Path], Figures]
    goals: Callable[[Results], list[Goal]]
    batch: int = 1  # More only if no layer fixes the batch size.


@cache
def judged_lines() -> tuple[np.ndarray, list[str]]:
    return printed_text.lines(400, seed=2)


def lines() -> tuple[np.ndarray, np.ndarray]:
    return printed_text.lines(64, seed=1)[0], judged_lines()[0]


def pages() -> tuple[np.ndarray, np.ndarray]:
    return printed_text.pages(16, seed=1), printed_text.pages(32, seed=2)


def crops() -> tuple[np.ndarray, np.ndarray]:
    return (
        photographs.crops(photographs.CALIBRATION, 96, seed=0),
        photographs.crops(photographs.JUDGED, 300, seed=1),
    )


def noise() -> tuple[np.ndarray, np.ndarray]:
    """YOLOv8n is not trained, and its batch norms are set for such inputs."""
    batch = samples(NETWORKS["yolov8n"], 32)
    return batch[:16], batch[16:]


def of_recognizer(actual: np.ndarray, exact: np.ndarray, model: Path) -> Figures:
    metadata = {entry.key: entry.value for entry in onnx.load(model).metadata_props}
    characters = metadata["character"].splitlines()
    return {
        LINES: measures.lines_right(actual, judged_lines()[1], characters),
        SQNR: measures.sqnr(actual, exact),
    }


def of_text_map(actual: np.ndarray, exact: np.ndarray, _: Path) -> Figures:
    return {SQNR: measures.sqnr(actual, exact), IOU: measures.text_iou(actual, exact)}


def of_logits(actual: np.ndarray, exact: np.ndarray, _: Path) -> Figures:
    return {
        SQNR: measures.sqnr(actual, exact),
        TOP1: measures.top1_agreement(actual, exact),
    }


def of_detections(actual: np.ndarray, exact: np.ndarray, _: Path) -> Figures:
    got, wanted = (parts_of(NETWORKS["yolov8n"], [y]) for y in (actual, exact))
    return {
        SCORES: measures.sqnr(got["scores"], wanted["scores"]),
        BOXES: measures.sqnr(got["boxes"], wanted["boxes"]),
    }


def recognizer_goals(results: Results) -> list[Goal]:
    return [
        Goal(SQNR, 17, "the goal"),
        Goal(LINES, results[FLOAT][LINES] - 1.5, "1.5 points below float"),
        Goal(SIZE, 0.45, "the goal", is_ceiling=True),
    ]


def match_all_peers(results: Results) -> list[Goal]:
    return [
        Goal(measure, figure, peer)
        for peer in PEERS
        for measure, figure in results[peer].items()
        if measure != SIZE
    ]


def match_nncf_scores(results: Results) -> list[Goal]:
    return [Goal(SCORES, results[peer][SCORES], peer) for peer in (NNCF, NNCF_IN_ONNX)]


TASKS = (
    Task(
        "ppocr_v4_rec",
        "PP-OCRv4 recognizer",
        lines,
        of_recognizer,
        recognizer_goals,
        20,
    ),
    Task("ppocr_v4_det", "PP-OCRv4 detector", pages, of_text_map, match_all_peers, 4),
    Task("resnet18", "ResNet-18", crops, of_logits, match_all_peers, 30),
    Task("resnet50", "ResNet-50", crops, of_logits, match_all_peers, 30),
    Task("yolov8n", "YOLOv8n", noise, of_detections, match_nncf_scores),
)
