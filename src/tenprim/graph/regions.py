"""Joining elementwise nodes, and the reductions after them, into regions that run in one pass.

Each node that must be stored or reduced first grows a draft toward its inputs. Drafts of one shape
that share data are then merged, if no other step has to come between them.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from tenprim._ops.fused.listing import Assembler
from tenprim._ops.fused.program import ARRAY_LIMIT, REDUCTION_LIMIT, VALUE_LIMIT, Program
from tenprim._ops.reduce.dispatch import Request
from tenprim._ops.rows import Fusion
from tenprim.graph.calls import Call, has_part
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Facts, Node, Pick, Planned
from tenprim.graph.pointwise import Pointwise, code_of

# A node that several drafts use is computed in each, if all that leads to it is cheap. Far more is
# worth repeating where broadcasting has made the node large. Work is in additions per element.
CHEAP, WORTH_REPEATING, LARGE_BYTES, MOST_REPEATS = 3, 200, 8 << 20, 8
MOST_MERGED = 16  # arrays; with more, their blocks crowd L1 and their streams defeat prefetching
NAMES_SHOWN = 24


class Region(Planned):
    """Only its first result may lie over an input, and only if it reduces nothing."""

    def __init__(
        self, steps: str, reductions: Sequence[str], flops: float, program: Program
    ) -> None:
        name = " of ".join([*[", ".join(reductions)] * bool(reductions), f"region [{steps}]"])
        super().__init__(name, flops, bool(program.listing.refusals))
        self.steps, self.reduces, self.program = steps, bool(reductions), program

    def eval(self, *inputs: Any) -> Any:
        return self.program(*inputs)


def takes_epilogue(node: Node) -> bool:
    op = node.op
    if not isinstance(op, Call) or op.fusion is not Fusion.CALL or not op.row.with_epilogue:
        return False
    return node.fact.dtype.char in "fd" and not op.may_raise(node)


class Draft:
    """The nodes that lead to one root, which is elementwise or a reduction."""

    def __init__(self, root: Node, request: Request | None = None) -> None:
        self.root, self.request = root, request
        self.last = root.inputs[0] if request else root  # whose shape it runs over
        self.members: list[Node] = []
        self.arrays: dict[Node, None] = {}
        self.values: dict[Node, None] = {}
        if request:
            self._read(self.last)

    def _read(self, node: Node) -> None:
        # An epilogue reads its single values before the product is there.
        is_single = node.fact.size == 1 and not takes_epilogue(node)
        (self.values if is_single else self.arrays)[node] = None

    def has_room_for(self, node: Node) -> bool:
        if self.request and self.request.stops_early and node.op.may_raise(node):
            return False  # it could miss a zero divisor
        more = len(node.inputs)
        return len(self.arrays) + more < ARRAY_LIMIT and len(self.values) + more <= VALUE_LIMIT

    def take(self, node: Node) -> None:
        self.members.append(node)
        self.arrays.pop(node, None)
        self.values.pop(node, None)
        for source in node.inputs:
            self._read(source)


class Group:
    """Drafts that run as one region."""

    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.reductions: list[Request] = []
        self.arrays: set[Node] = set()  # with the roots
        self.values: set[Node] = set()

    def suits(self, request: Request | None) -> bool:
        if not request or not self.reductions:
            return True
        return len(self.reductions) < REDUCTION_LIMIT and request.runs_with(self.reductions[0])

    def has_room_for(self, draft: Draft) -> bool:
        return (
            len(self.arrays.union(draft.arrays)) < MOST_MERGED
            and len(self.values.union(draft.values)) <= VALUE_LIMIT
        )

    def take(self, draft: Draft) -> Group:
        self.drafts.append(draft)
        self.reductions += [draft.request] if draft.request else []
        self.arrays.update(draft.arrays, [draft.root])
        self.values.update(draft.values)
        return self

    def build(self, stored: list[Node], places: dict[Node, int]) -> tuple[Region, tuple[Node, ...]]:
        members = {node for draft in self.drafts for node in draft.members}
        arrays = {x: None for draft in self.drafts for x in draft.arrays if x not in members}
        singles = {x: None for draft in self.drafts for x in draft.values if x not in members}
        inputs, steps = (*arrays, *singles), sorted(members, key=places.__getitem__)
        assembler = Assembler(*[[code_of(x.fact) for x in part] for part in (arrays, singles)])
        values = dict(zip(inputs, assembler.inputs, strict=True))
        for node in steps:
            assert isinstance(node.op, Pointwise)
            values[node] = node.op.assemble(assembler, [values[x] for x in node.inputs])

        reduced = [draft for draft in self.drafts if draft.request]
        fed = list(dict.fromkeys(draft.last for draft in reduced))
        feeds = [len(stored) + fed.index(draft.last) for draft in reduced]
        flops = sum(node.op.flops(node) for node in steps)
        program = Program(
            assembler.finish([values[node] for node in (*stored, *fed)]),
            flops / max(self.drafts[0].last.fact.size, 1),
            list(zip(self.reductions, feeds, strict=True)),
        )
        flops += sum(draft.root.op.flops(draft.root) for draft in reduced)
        return Region(_listed(steps), [d.root.op.name() for d in reduced], flops, program), inputs


def _listed(members: Sequence[Node]) -> str:
    names = [node.op.name() for node in members[:NAMES_SHOWN]]
    more = [f"and {len(members) - NAMES_SHOWN} more"] * (len(members) > NAMES_SHOWN)
    return ", ".join(names + more)


def _worth_repeating(nodes: Sequence[Node]) -> set[Node]:
    work: dict[Node, float] = {}
    widest: dict[Node, int] = {}  # of the arrays that a node is computed from
    for node in nodes:
        if isinstance(node.op, Pointwise):
            size = node.fact.size
            inner = {x for x in node.inputs if x in work and x.fact.size == size}
            work[node] = node.op.flops(node) / max(size, 1) + sum(work[x] for x in inner)
            widest[node] = max(widest[x] if x in inner else x.fact.size for x in node.inputs)
    return {
        node
        for node, own in work.items()
        if own <= CHEAP
        or (
            own <= WORTH_REPEATING
            and node.fact.nbytes >= LARGE_BYTES
            and 4 * widest[node] <= node.fact.size
        )
    }


def _request(node: Node) -> Request | None:
    """What a reduction asks of the engine, if it can take its input from a region."""
    if (
        not has_part(node, Fusion.REDUCTION)
        or len(node.inputs) != 1
        or not node.inputs[0].fact.size
    ):
        return None
    assert isinstance(node.op, Call)
    answer = node.op.run([Request(*node.op.stand_ins([node.inputs[0].fact]))])
    return answer if isinstance(answer, Request) else None


def _grow_drafts(graph: Dataflow) -> dict[Node, Draft]:
    users, outputs, repeatable = graph.users(), set(graph.outputs), _worth_repeating(graph.nodes)
    drafts: dict[Node, Draft] = {}
    homes: dict[Node, list[Draft]] = {}  # the drafts that compute a node
    for node in reversed(graph.nodes):
        if request := _request(node):
            drafts[node] = Draft(node, request)
            homes[node] = [drafts[node]]
        if not isinstance(node.op, Pointwise):
            continue
        inside = node not in outputs and all(
            user in homes and (isinstance(user.op, Call) or user.fact.size == node.fact.size)
            for user in users[node]
        )
        own = list(dict.fromkeys(d for user in users[node] for d in homes[user])) if inside else []
        most = MOST_REPEATS if node in repeatable else 1
        if not 0 < len(own) <= most or not all(draft.has_room_for(node) for draft in own):
            own = [drafts.setdefault(node, Draft(node))]
        homes[node] = own
        for draft in own:
            draft.take(node)
    return drafts


def _families(nodes: Sequence[Node], drafts: dict[Node, Draft]) -> Iterable[list[Draft]]:
    """Drafts of one shape and stage that share data, in order. Nothing comes between them.

    A node's stage counts the steps before it that must be complete before the next can start.
    """
    stages: dict[Node, int] = {}
    leaders: dict[Hashable, Hashable] = {}

    def leader(key: Hashable) -> Hashable:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key], key = leaders[above], above
        return key

    for node in nodes:
        draft = drafts.get(node)
        if draft is None:
            stages[node] = max([stages[x] + 1 for x in node.inputs], default=0)
            continue
        shape, inputs = draft.last.fact.shape, (*draft.arrays, *draft.values)
        alike = [x for x in inputs if x.fact.shape == shape]
        flowing = {x for x in alike if x in drafts and not drafts[x].request}
        stage = stages[node] = max(stages[x] + (x not in flowing) for x in inputs)
        if not (draft.request and draft.request.stops_early):
            for shared in (*alike, *draft.members):
                leaders[leader((shared, stage, shape))] = leader(node)

    families: dict[Hashable, list[Draft]] = {}
    for node in nodes:
        if node in drafts:
            families.setdefault(leader(node), []).append(drafts[node])
    return families.values()


def _groups(family: list[Draft]) -> Iterator[Group]:
    """Only the latest group takes in an elementwise draft, so none waits for a later one."""
    group, others = Group().take(family[0]), list[Group]()
    for draft in family[1:]:
        if not group.suits(draft.request):
            others.append(Group().take(draft))
        elif group.has_room_for(draft):
            group.take(draft)
        else:
            yield group
            group = Group().take(draft)
    yield from (group, *others)


def _in_order(nodes: Sequence[Node], first_output: Sequence[Node]) -> list[Node]:
    """Each after its inputs. The first output's region is late, as it may overwrite an input."""
    done: dict[Node, None] = {}
    for node in nodes:
        waiting = [node]
        while waiting:
            missing = [x for x in waiting[-1].inputs if x not in done]
            if missing:
                waiting += reversed(missing)
            else:
                done[waiting.pop()] = None
    makers = [x.inputs[0] if isinstance(x.op, Pick) else x for x in first_output]
    late = {x for x in makers if isinstance(x.op, Region) and not x.op.reduces}
    for node in done:
        if not late.isdisjoint(node.inputs):
            late.add(node)
    return sorted(done, key=late.__contains__)


def fuse_regions(graph: Dataflow) -> None:
    drafts, places = _grow_drafts(graph), {node: place for place, node in enumerate(graph.nodes)}
    groups = [group for family in _families(graph.nodes, drafts) for group in _groups(family)]
    # A lone reduction of an array needs no region.
    groups = [group for group in groups if len(group.drafts) > 1 or group.drafts[0].members]
    gone = {node for group in groups for draft in group.drafts for node in draft.members}
    needed = set(graph.outputs)
    homes = {draft.root: group for group in groups for draft in group.drafts}
    for node in graph.nodes:
        if node in homes:
            inputs = (*drafts[node].arrays, *drafts[node].values)
            needed.update(x for x in inputs if homes.get(x) is not homes[node])
        elif node not in gone:
            needed.update(node.inputs)

    built = []
    for group in groups:
        roots = [draft.root for draft in group.drafts if not draft.request]
        reduced = [draft.root for draft in group.drafts if draft.request]
        stored = [root for root in roots if root in needed] or ([] if reduced else roots[-1:])
        stored.sort(key=lambda root: (root not in graph.outputs[:1], -places[root]))
        built.append(([*stored, *reduced], *group.build(stored, places)))
    for results, region, inputs in built:
        gone.difference_update(results)
        if len(results) == 1:
            results[0].op, results[0].inputs = region, inputs
            continue
        whole = Node(region, inputs, Facts(tuple([node.fact for node in results])))
        for place, node in enumerate(results):
            node.op, node.inputs = Pick(place), (whole,)
    graph.nodes = _in_order([x for x in graph.nodes if x not in gone], graph.outputs[:1])
