"""Finds the instructions that a wave executes on ordinary data, without running it.

Of all the ways through a function, it is the one that moves the most bytes of global memory, which
rules out early exits, and among those the shortest, which rules out the code for special values.
"""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from bench.machine_code import Flow, Instruction

# The AMD mask registers that are known to be all ones (True) or zero (False).
Masks = frozenset[tuple[str, bool]]
Block = tuple[Instruction, ...]


@dataclass(frozen=True)
class Route:
    code: tuple[Instruction, ...] = ()
    moved: int = 0
    # A loop's body is in `code` at most once.
    has_loop: bool = False

    def __add__(self, rest: "Route") -> "Route":
        return Route(self.code + rest.code, self.moved + rest.moved, self.has_loop or rest.has_loop)


def masks_after(instruction: Instruction, masks: Masks) -> Masks:
    """LLVM turns if-else into two ifs and a mask. Ignoring the mask would let a route skip both."""
    if not masks and instruction.opcode != "s_mov_b64":
        return masks
    result, *sources = instruction.operands.split(", ")
    known = dict(masks)
    value = None
    match instruction.opcode, sources:
        case "s_mov_b64", ["0" | "-1" as constant]:
            value = constant == "-1"
        case ("s_mov_b64", [mask]) | ("s_and_b64", ["exec", mask]) if mask in known:
            value = known[mask]
        case ("s_andn2_b64", ["exec", mask]) | ("s_xor_b64", [mask, "-1"]) if mask in known:
            value = not known[mask]
    known.pop(result, None)
    if "vcc" in sources:  # It may be a carry out.
        known.pop("vcc", None)
    return frozenset((known if value is None else known | {result: value}).items())


def outcomes(block: Block, masks: Masks) -> tuple[bool, ...]:
    """Whether the branch that ends it may be taken, and whether it may not."""
    branch = block[-1]
    if not branch.conditional:
        return (True,)
    # A block runs as soon as one lane needs it, so only a loop runs out of lanes.
    retires_lanes = any(i.opcode == "s_andn2_b64" and i.operands.startswith("exec") for i in block)
    if branch.opcode.startswith("s_cbranch_exec") and not retires_lanes:
        return (branch.opcode.endswith("nz"),)
    vcc = dict(masks).get("vcc")
    if branch.opcode.startswith("s_cbranch_vcc") and vcc is not None:
        return (vcc == branch.opcode.endswith("nz"),)
    return (False, True)


def ordinary_path(code: list[Instruction], besides: Route | None = None) -> Route:
    """With `besides`, the best of the routes that share none of its memory accesses."""
    barred = {i.address for i in besides.code if i.moved} if besides else set()
    index_of = {instruction.address: index for index, instruction in enumerate(code)}
    targets = {index_of[i.target] for i in code if i.flow is Flow.JUMP}
    # The search nests a few calls deep for each branch.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10 * len(code)))
    entered: set[int] = set()
    loop_heads: set[int] = set()

    def continuations(block: Block, masks: Masks) -> Iterator[Route | None]:
        last = block[-1]
        index = index_of[last.address]
        for taken in outcomes(block, masks):
            if not taken or last.flow is Flow.NEXT:
                yield enter(index + 1, masks)
            elif last.flow is Flow.EXIT:
                yield Route()
            elif last.flow is Flow.JUMP:
                yield enter(index_of[last.target], masks)
            else:
                callee, rest = enter(index_of[last.target], masks), enter(index + 1, masks)
                yield callee and rest and callee + rest

    def enter(start: int, masks: Masks) -> Route | None:
        """The best route to an exit. None if there is none but around a loop."""
        if start in entered:
            loop_heads.add(start)
            return None
        entered.add(start)
        route = best_from(start, masks)
        entered.remove(start)
        return route

    @functools.cache
    def best_from(start: int, masks: Masks) -> Route | None:
        end = start
        while code[end].flow is Flow.NEXT and end + 1 not in targets:
            end += 1
        block = tuple(code[start : end + 1])
        if any(instruction.address in barred for instruction in block):
            return None
        for instruction in block:
            masks = masks_after(instruction, masks)
        routes = [route for route in continuations(block, masks) if route]
        if not routes:
            return None
        rest = max(routes, key=lambda route: (route.moved, -len(route.code)))
        return Route(block, sum(i.moved for i in block), start in loop_heads) + rest

    if route := enter(0, frozenset()):
        return route
    raise ValueError("the function never ends")
