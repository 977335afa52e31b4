"""The `.chain` file: everything in a model, drafts included, as versioned JSON.

States are referred to by name. A number stands for a state's id, or in a rule for a count.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TypeAlias, get_args

from engine import limits
from engine.chain import Kind
from engine.errors import MarkovError
from engine.formats import packed
from engine.json_text import Field, parse_json, readable, require_format, without_empty
from engine.model import Edge, Layout, Model, Parameter, Reward, Setup, Source, State, Timing
from engine.presentation.numbers import formula_text

FORMAT = "markovlab-chain"
VERSION = 1
_FARTHEST = 1e9

_Refer: TypeAlias = Callable[[int], str | int]
_Resolve: TypeAlias = Callable[[Field], int]


def dumps(model: Model) -> str:
    names = Counter(state.name for state in model.states)
    unique = {state.id: state.name for state in model.states if names[state.name] == 1}

    def refer(state: int) -> str | int:
        return unique.get(state, state)

    positions, bends = model.layout.positions, model.layout.bends
    document = {
        "format": FORMAT,
        "version": VERSION,
        "title": model.title,
        "description": model.description,
        "kind": model.kind.value,
        "rule": model.rule,
        "states": [
            {"name": state.name}
            | ({} if state.id == index else {"id": state.id})
            | ({"position": [*map(float, positions[state.id])]} if state.id in positions else {})
            for index, state in enumerate(model.states)
        ],
        "edges": [
            _edge_record(edge, formula, refer)
            | ({"bend": float(bends[edge])} if edge in bends else {})
            for edge, formula in model.edges.items()
        ],
        "parameters": [
            {"name": each.name}
            | {key: formula_text(getattr(each, key)) for key in ("value", "low", "high")}
            for each in model.parameters
        ],
        "rewards": [_reward_record(reward, model, refer) for reward in model.rewards],
        "setup": _setup_record(model, refer),
        "source": model.source and asdict(model.source),
        "matrix": model.arrays and packed.pack(model.arrays),
    }
    return readable(without_empty(document)) + "\n"


def _edge_record(edge: Edge, formula: str, refer: _Refer) -> dict[str, object]:
    return {"from": refer(edge[0]), "to": refer(edge[1]), "value": formula}


def _exists(model: Model) -> Callable[[int], bool]:
    """A mention of a deleted state is left out, so that the file always opens again."""
    if model.kind is Kind.RULE:
        return lambda count: count >= 0
    ids = model.ids if model.arrays else set(model.ids)
    return lambda state: int(state) in ids


def _reward_record(reward: Reward, model: Model, refer: _Refer) -> dict[str, object]:
    exists = _exists(model)
    states = [
        {"state": refer(x), "value": value} for x, value in reward.states.items() if exists(x)
    ]
    edges = [_edge_record(xy, v, refer) for xy, v in reward.edges.items() if all(map(exists, xy))]
    named: dict[str, object] = {"name": reward.name, "discount": reward.discount}
    return named | without_empty({"states": states, "edges": edges})


def _setup_record(model: Model, refer: _Refer) -> dict[str, object]:
    setup, default, exists = model.setup, Setup(), _exists(model)
    record = {
        "start": [
            {"state": refer(int(state)), "weight": formula_text(weight)}
            for state, weight in setup.start.items()
            if exists(state)
        ],
        "targets": [refer(int(state)) for state in sorted(setup.targets) if exists(state)],
        "avoid": [refer(int(state)) for state in sorted(setup.avoid) if exists(state)],
    }
    plain = ("start_stationary", "runs", "seed", "horizon", "timing")
    changed = {key: getattr(setup, key) for key in plain}
    return without_empty(record) | {k: v for k, v in changed.items() if v != getattr(default, k)}


def loads(text: str) -> Model:
    return from_document(parse_json(text))


def from_document(document: Field) -> Model:
    require_format(document, FORMAT, VERSION, "a Markov Lab chain")
    kind = document["kind"].choice(list(Kind), Kind.STEPS)
    state_records, edge_records = _drawn(document, kind)
    states = tuple(
        State(record["id"].whole(default=index), record["name"].text())
        for index, record in enumerate(state_records)
    )
    if len({state.id for state in states}) < len(states):
        raise MarkovError("Two states have the same id.")
    arrays = packed.unpack(document["matrix"], kind) if document["matrix"] else None
    model = Model(kind, states, rule=document["rule"].formula(""), arrays=arrays)
    resolve = _resolver(model)
    edges = _edges(edge_records, resolve)
    if kind is Kind.RATES and any(source == target for source, target in edges):
        raise MarkovError("A chain of rates has an edge from a state to itself. Remove that edge.")
    source = document["source"]
    return replace(
        model,
        edges=edges,
        parameters=_parameters(document["parameters"]),
        rewards=tuple(_reward(record, resolve) for record in document["rewards"].items()),
        layout=Layout(
            {
                state.id: _point(record["position"])
                for state, record in zip(states, state_records, strict=True)
                if record["position"]
            },
            {
                edge: record["bend"].number(_FARTHEST)
                for edge, record in zip(edges, edge_records, strict=True)
                if record["bend"]
            },
        ),
        setup=_setup(document["setup"], resolve),
        title=document["title"].text(""),
        description=document["description"].text(""),
        source=Source(*(source[key].text() for key in ("name", "fingerprint", "model")))
        if source
        else None,
    )


def _drawn(document: Field, kind: Kind) -> tuple[list[Field], list[Field]]:
    for key, limit in (("states", limits.STATES), ("edges", limits.TRANSITIONS)):
        if isinstance(document[key].value, list):
            limits.require_within(len(document[key].value), limit, key)
    states, edges = document["states"].items(), document["edges"].items()
    if sum([bool(states or edges), bool(document["matrix"]), kind is Kind.RULE]) > 1:
        raise MarkovError("A chain file holds drawn states, a matrix or a rule, but only one.")
    return states, edges


def _resolver(model: Model) -> _Resolve:
    by_name = {state.name: state.id for state in model.states}
    repeats = Counter(state.name for state in model.states)
    exists = _exists(model)

    def resolve(field: Field) -> int:
        if isinstance(field.value, str) and repeats[field.text()] == 1:
            return by_name[field.text()]
        if type(field.value) is int and exists(field.value):
            return field.whole()
        raise field.wrong("a count" if model.kind is Kind.RULE else "the name of one state")

    return resolve


def _edges(records: list[Field], resolve: _Resolve) -> dict[Edge, str]:
    edges: dict[Edge, str] = {}
    for record in records:
        edge = resolve(record["from"]), resolve(record["to"])
        if edge in edges:
            raise MarkovError(f"{record.place} repeats an earlier edge. Remove one of the two.")
        edges[edge] = record["value"].formula()
    return edges


def _point(field: Field) -> tuple[float, float]:
    if len(pair := field.items()) != 2:
        raise field.wrong("two numbers, x and y")
    return pair[0].number(_FARTHEST), pair[1].number(_FARTHEST)


def _parameters(field: Field) -> tuple[Parameter, ...]:
    parameters: dict[str, Parameter] = {}
    for record in field.items():
        name, value, usual = record["name"].text(), record["value"].fraction(), Parameter("")
        if name in parameters:
            raise MarkovError(f"Two parameters are named “{name}”.")
        low, high = record["low"].fraction(usual.low), record["high"].fraction(usual.high)
        parameters[name] = Parameter(name, value, min(low, value), max(high, value))
    return tuple(parameters.values())


def _reward(record: Field, resolve: _Resolve) -> Reward:
    return Reward(
        record["name"].text(),
        {resolve(each["state"]): each["value"].formula() for each in record["states"].items()},
        _edges(record["edges"].items(), resolve),
        record["discount"].formula("0"),
    )


def _setup(record: Field, resolve: _Resolve) -> Setup:
    usual = Setup()
    start = {resolve(each["state"]): each["weight"].fraction() for each in record["start"].items()}
    if start and (min(start.values()) < 0 or not float(max(start.values()))):
        raise MarkovError("The weights in setup.start cannot be negative, or all 0.")
    return Setup(
        start,
        record["start_stationary"].flag(),
        frozenset(map(resolve, record["targets"].items())),
        frozenset(map(resolve, record["avoid"].items())),
        record["runs"].whole(1, 10**9, usual.runs),
        record["seed"].whole(0, 2**64 - 1, usual.seed),
        record["horizon"].whole(0, default=usual.horizon),
        record["timing"].choice(get_args(Timing), usual.timing),
    )
