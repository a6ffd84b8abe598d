"""Draws the instruction counts as SVG: a panel for each target, two bars for each workload."""

from bench.counts import TARGETS, WORKLOADS
from bench.records import Counts

COLORS = {"stc": "#1f6fb5", "Triton": "#b4b9c0"}
LABELS, PANEL, LONGEST_BAR, TOP, ROW, BAR = 130, 240, 190, 62, 34, 12


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{content}</text>'


def bar(x: float, y: float, width: float, color: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR}" fill="{color}"/>'


def draw(ours: Counts, theirs: Counts) -> str:
    width, height = LABELS + PANEL * len(TARGETS), TOP + ROW * len(WORKLOADS)
    scale = LONGEST_BAR / max(
        side[x][name] for side in (ours, theirs) for x in TARGETS for name in WORKLOADS
    )
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        text(10, 22, "Machine instructions for each element (fewer is better)", 'font-size="15"'),
    ]
    for i, (name, color) in enumerate(COLORS.items()):
        x = width - 150 + 65 * i
        shapes += [bar(x, 11, BAR, color), text(x + BAR + 5, 22, name)]
    for row, name in enumerate(WORKLOADS):
        shapes.append(text(LABELS - 8, TOP + ROW * row + BAR + 4, name, 'text-anchor="end"'))
    for column, target in enumerate(TARGETS):
        x = LABELS + PANEL * column
        shapes.append(text(x, TOP - 10, target, 'font-weight="bold"'))
        for row, name in enumerate(WORKLOADS):
            for i, (side, color) in enumerate(zip((ours, theirs), COLORS.values(), strict=True)):
                y, count = TOP + ROW * row + (BAR + 1) * i, side[target][name]
                shapes.append(bar(x, y, count * scale, color))
                shapes.append(text(x + count * scale + 4, y + 10, f"{count:.1f}", 'font-size="11"'))
    return "\n".join([*shapes, "</svg>\n"])
