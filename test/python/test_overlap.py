"""The check for overlapping tensors, against a list of every byte."""

import itertools
import random

from stc._overlap import Region
from stc._traced_overlap import TracedRegion


def bytes_of(region):
    offsets = [[i * s for i in range(n)] for n, s in zip(region.shape, region.strides, strict=True)]
    places = itertools.product(*offsets, range(region.element_bytes))
    return [region.address + sum(place) for place in places]


def test_it_is_exact():
    draw = random.Random(0)

    def region():
        axes = range(draw.randrange(4))
        shape = tuple(draw.randrange(5) for _ in axes)
        strides = tuple(draw.randrange(-12, 24) for _ in axes)
        return Region(draw.randrange(1000, 1020), shape, strides, draw.choice((1, 2, 4)))

    for _ in range(2000):
        a, b = region(), region()
        assert a.overlaps(b) == bool(set(bytes_of(a)) & set(bytes_of(b))), (a, b)
        assert a.overlaps_itself() == (len(set(bytes_of(a))) < len(bytes_of(a))), a


def test_the_shortcuts_for_traced_tensors_change_no_answer():
    draw = random.Random(0)

    def region():
        axes = range(draw.randrange(4))
        shape = tuple(draw.randrange(4) for _ in axes)
        strides = tuple(draw.choice((0, 1, 2, 3, 8, 16, 24)) for _ in axes)
        return TracedRegion(draw.randrange(20), shape, strides, draw.choice((1, 2, 4)), 0)

    for _ in range(2000):
        a, b = region(), region()
        assert a.overlaps(b) == bool(set(bytes_of(a)) & set(bytes_of(b))), (a, b)
        assert a.overlaps_itself() == (len(set(bytes_of(a))) < len(bytes_of(a))), a


def test_the_heads_of_a_large_fused_buffer_are_apart():
    width = (64 + 8 + 8) * 256
    q, k = (
        Region(
            (1 << 40) + first * 256, (64, 131072, heads, 128), (131072 * width, width, 256, 2), 2
        )
        for first, heads in ((0, 64), (64, 8))
    )
    assert not (q.overlaps(k) or k.overlaps(q) or q.overlaps_itself())
