"""Draws a whole program."""

import random
from collections.abc import Callable
from functools import partial

from support.formats import BITS, BLOCKS

from fuzz import arithmetic, movement
from fuzz.attention import attention
from fuzz.builder import Builder, Unfit, require
from fuzz.product_loops import product_loop
from fuzz.products import product, served_product
from fuzz.program import SIZES, Dim, Program, Value, words

Step = Callable[[Builder], None]


def attempt(b: Builder, step: Step) -> bool:
    """Takes the step, or leaves the program as it was."""
    before = list(b.parameters), list(b.lines), list(b.values), list(b.indices)
    try:
        step(b)
    except Unfit:
        b.parameters, b.lines, b.values, b.indices = before
        return False
    return True


def add_ops(b: Builder, count: int) -> None:
    while count > 0:
        count -= attempt(b, b.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])


def write_and_read(b: Builder, target: Value) -> None:
    """As a cache is used, once or twice."""
    require(movement.free_axes(target))
    for _ in range(b.one_of(1, 1, 2)):
        movement.replace_part(b, target)
        movement.gather_from(b, target, b.rng.randrange(movement.free_axes(target)))


def overwrite(b: Builder, target: Value) -> None:
    """Assigns to a carried or an inout value, wholly or in part."""
    if movement.free_axes(target) and b.chance(0.35):
        movement.replace_part(b, target)
        return
    value = b.exactly(target.kind, target.shape)
    if target.kind in arithmetic.NUMBERS and b.chance(0.4):
        b.assign(target, f"{target} {b.one_of(*'+-*')} {value}")
    elif movement.free_axes(target) and b.chance(0.3):
        b.assign(target, f"{value}[::-1]")
    else:
        b.assign(target, value)


def loop(b: Builder) -> None:
    require(len(b.indices) < 2)
    starts = [b.pick() for _ in range(b.one_of(1, 1, 2))]
    carried = [b.emit(start.kind, start.shape, start.name) for start in starts]
    end = b.one_of("0", "1", "2", "3", "3", "5", f"min({b.rng.choice(SIZES)}, 4)", "", "")
    head = f"{b.one_of(0, 0, 0, 1, -1)}..{end or b.parameter('i32', ())}"
    with b.loop(b.name("j"), head):
        add_ops(b, b.rng.randint(1, 3))
        for value in carried:
            overwrite(b, value)


WEIGHTS: dict[Step, int] = {
    **arithmetic.WEIGHTS,
    **movement.WEIGHTS,
    loop: 5,
    product: 5,
    served_product: 3,
    product_loop: 7,
    attention: 3,
}


def first_parameter(b: Builder) -> None:
    shape, kind = b.shape(), b.kind(list(BITS))
    if b.chance(0.12):
        kind = b.one_of(*BLOCKS)
        shape = (*shape[:-1], Dim(32 * (shape[-1].factor // 32 + 1), shape[-1].terms))
    b.values.append(b.parameter(kind, shape))


def splits_bytes(value: Value) -> bool:
    """Whether its rows surely end inside a byte, which a written strided tensor's may not."""
    bits = BITS[BLOCKS[value.kind].element if value.kind in BLOCKS else value.kind]
    return (value.shape[-1].fixed or 0) * bits % 8 != 0


def generate(rng: random.Random, elements: int) -> Program:
    """`elements` is about the size of the largest tensor."""
    b = Builder(rng, elements)
    while not attempt(b, first_parameter):
        pass
    add_ops(b, rng.randint(2, 8 if b.chance(0.85) else 16))

    read = words(" ".join(line.source("").partition("=")[2] for line in b.lines))
    ends = [value for value in b.values[1:] if value.name not in read]
    results = {b.values[-1], *ends[-2:], *[b.rng.choice(b.values)] * b.chance(0.2)}
    inout = set()
    for value in list(b.parameters):
        wanted = value.rank and b.chance(0.25 if value == b.parameters[0] else 0.05)
        if wanted and attempt(b, partial(overwrite, target=value)):
            inout.add(value.name)
    if inout and b.chance(0.5):
        results = set()
    for value in [value for value in b.parameters if value.name in inout]:
        if b.chance(0.6) and attempt(b, partial(write_and_read, target=value)):
            results.add(b.values[-1])
    if inout and b.chance(0.15):
        # A second one, that gets what the first has come to hold.
        first = next(value for value in b.parameters if value.name in inout)
        if attempt(b, lambda b: b.assign(b.parameter(first.kind, first.shape), first)):
            inout.add(b.parameters[-1].name)
    strided = {value.name for value in b.parameters if value.rank > 1 and b.chance(0.15)}
    strided -= {value.name for value in b.parameters if value.name in inout and splits_bytes(value)}
    return Program(
        tuple(b.parameters),
        tuple(b.lines),
        tuple(sorted(results, key=str)),
        frozenset(inout),
        frozenset(strided),
    ).pruned()
