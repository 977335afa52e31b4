"""A report: sections of blocks as one HTML page, and the description of the model in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import version

from engine.chain import Kind
from engine.model import Model
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.figures import Figure
from engine.presentation.numbers import counted, formula_text
from engine.presentation.web import blocks_html
from engine.start import start_text

STYLE = """
h1 { font-size: 24px; } h2 { font-size: 19px; margin-top: 28px; color: #2563d9; }
h3 { font-size: 14px; margin: 16px 0 4px 0; }
.answer { font-size: 15px; } .note { color: #626b7c; } .warning { color: #a35d00; }
table { border-collapse: collapse; } td, th { padding: 3px 10px; font-size: 12px; }
th { color: #626b7c; font-weight: normal; border-bottom: 1px solid #d8dce4; }
.best { font-weight: bold; }
"""
_PAGE_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff;
       max-width: 860px; margin: 32px auto; padding: 0 16px; }
img { max-width: 100%; height: auto; } table { display: block; overflow-x: auto; }
"""


@dataclass(frozen=True)
class Section:
    """`opening` is HTML that the renderer made itself, such as the diagram."""

    title: str
    blocks: Sequence[Block]
    opening: str = ""


def model_blocks(model: Model) -> list[Block]:
    """All that is needed to enter the model again."""
    blocks: list[Block] = [Text(model.description)] if model.description else []
    if model.kind is Kind.RULE:
        blocks.append(Text(f"The next value of X is {model.rule}.", "answer"))
    size = "" if model.kind is Kind.RULE else f"{counted(len(model.ids), 'state')}. "
    start = "the stationary distribution" if model.setup.start_stationary else start_text(model)
    blocks.append(Text(f"{size}Start: {start}."))
    if model.source is not None:
        blocks.append(Text(f"Fitted to {model.source.name} as {model.source.model}.", "note"))
    if model.parameters:
        values = [formula_text(each.value) for each in model.parameters]
        columns = [Column("Name", list(model.values)), Column("Value", values)]
        blocks.append(Table("Parameters", columns))
    if model.edges:
        edges = sorted(model.edges, key=lambda edge: tuple(map(model.index_of, edge)))
        amount = "Rate" if model.kind is Kind.RATES else "Probability"
        columns = [
            Column("From", [model.name_of(source) for source, _ in edges]),
            Column("To", [model.name_of(target) for _, target in edges]),
            Column(amount, [model.edges[edge] for edge in edges]),
        ]
        blocks.append(Table("Transitions", columns))
    return blocks


def report_body(title: str, sections: Sequence[Section], figure: Callable[[Figure], str]) -> str:
    parts = (
        f"<h2>{escape(each.title)}</h2>\n{each.opening}\n{blocks_html(each.blocks, figure)}\n"
        for each in sections
        if each.blocks
    )
    made = f'<p class="note">Made with Markov Lab {version("markovlab")}.</p>'
    return f"<h1>{escape(title)}</h1>\n{made}\n{''.join(parts)}"


def report_page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{escape(title)}</title>\n<style>{_PAGE_STYLE}{STYLE}</style></head>\n"
        f"<body>\n{body}</body></html>\n"
    )
