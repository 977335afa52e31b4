"""A TikZ picture with the same geometry as the diagram in the window."""

from collections.abc import Iterator

import numpy as np

from engine.diagram import Diagram, draw
from engine.diagram.wording import LABEL_SIZE, LINE_HEIGHT, NAME_SIZE
from engine.errors import LimitError
from engine.formats.printing import require_drawn
from engine.formats.snippets import latex_name
from engine.layout import laid_out
from engine.model import Model

_POINTS_PER_PIXEL = 10 / NAME_SIZE
# TeX has no length past 16,384 pt, and runs out of memory on a much larger picture.
_WIDEST = 4_000
_MOST_EDGES = 3_000


def document(model: Model) -> str:
    return (
        "\\documentclass{article}\n\\usepackage{tikz}\n\\usetikzlibrary{arrows.meta}\n"
        "\\pagestyle{empty}\n\\begin{document}\n\\noindent\n"
        "\\sbox0{%\n" + picture(model).rstrip() + "}%\n"
        "\\ifdim\\wd0>\\linewidth \\sbox0{\\resizebox{\\linewidth}{!}{\\box0}}\\fi\n"
        "\\ifdim\\ht0>0.9\\textheight \\sbox0{\\resizebox{!}{0.9\\textheight}{\\box0}}\\fi\n"
        "\\usebox0\n\\end{document}\n"
    )


def picture(model: Model) -> str:
    require_drawn(model)
    if len(model.edges) > _MOST_EDGES:
        raise LimitError(f"LaTeX cannot draw more than {_MOST_EDGES:,} edges. Export SVG or PDF.")
    return "\n".join(_lines(draw(laid_out(model)))) + "\n"


def _lines(diagram: Diagram) -> Iterator[str]:
    centres = diagram.nodes.centres
    corner = complex(centres.real.min(), centres.imag.max())
    reach = np.abs(np.append(centres, diagram.curves) - corner).max()
    scale = min(_POINTS_PER_PIXEL, _WIDEST / max(reach, 1))

    def at(point: complex) -> str:
        return f"({scale * (point - corner).real:.1f}, {scale * (corner - point).imag:z.1f})"

    def font(pixels: float) -> str:
        size = _POINTS_PER_PIXEL * pixels
        return rf"font=\fontsize{{{round(size)}}}{{{size * LINE_HEIGHT:.0f}}}\selectfont"

    yield r"% Needs \usepackage{tikz} and \usetikzlibrary{arrows.meta}."
    yield r"\begin{tikzpicture}[x=1pt, y=1pt,"
    yield f"    state/.style={{inner sep=0, align=center, {font(NAME_SIZE)}}},"
    yield f"    value/.style={{inner sep=1pt, {font(LABEL_SIZE)}}},"
    yield "    move/.style={-{Stealth[length=5pt 1]}}]"
    for index, curve in enumerate(diagram.curves):
        style = f"move, line width={0.45 * diagram.widths[index]:.2f}pt"
        if diagram.opacities[index] < 1:
            style += f", black!{100 * diagram.opacities[index]:.0f}"
        start, first, second, end = map(at, curve)
        yield rf"  \draw[{style}] {start} .. controls {first} and {second} .. {end};"
    for centre, half, lines in zip(centres, diagram.nodes.halves, diagram.nodes.lines, strict=True):
        style = f"fill=black!5, rounded corners={scale * half.imag - 0.1:.1f}pt"
        yield rf"  \draw[{style}] {at(centre - half)} rectangle {at(centre + half)};"
        name = r"\\".join(f"{{{latex_name(line)}}}" for line in lines)
        yield rf"  \node[state] at {at(centre)} {{{name}}};"
    for index in np.flatnonzero(diagram.labelled).tolist():
        style = "value" if diagram.label_sides[index] else "value, fill=white"
        text = _label(diagram.labels[index].text)
        yield rf"  \node[{style}] at {at(diagram.label_centres[index])} {{{text}}};"
    yield r"\end{tikzpicture}"


def _label(text: str) -> str:
    return "$-$".join(r"$\cdot$".join(map(latex_name, part.split("·"))) for part in text.split("−"))
