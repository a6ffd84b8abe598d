import pytest

from bench import records
from bench.counts import compile_file, source_of
from bench.machine_code import Flow, Function, Instruction
from bench.products import PRODUCTS, TARGETS, Loops, loops_of

WGMMA = "HGMMA.64x128x16.F32", "R24, gdesc[UR4], R24"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_product_has_not_grown(name, target):
    compiled = compile_file(source_of(name), target)
    assert {function.scratch_bytes for function in compiled.functions.values()} == {0}
    loops = loops_of(name, compiled)
    recorded = records.load("stc loops")[target][name]
    assert loops.cost <= 1.05 * recorded, "if that is meant, run ./dev bench --write"


def test_the_adds_after_an_inner_loop_count():
    code = [
        Instruction(0, "MOV"),
        Instruction(1, *WGMMA),
        Instruction(2, "BRA", flow=Flow.JUMP, conditional=True, target=1),
        Instruction(3, "FADD"),
        Instruction(4, "BRA", flow=Flow.JUMP, conditional=True, target=1),
        Instruction(5, "EXIT", flow=Flow.EXIT),
        Instruction(6, "BRA", flow=Flow.JUMP, target=1),
    ]
    loops = Loops.of([Function(code, 0, 0)])
    assert (loops.instructions, loops.cost) == (4, 4)


def loops_in_a_row(*bodies):
    code = []
    for body in bodies:
        start = len(code)
        code += [Instruction(start + i, *words) for i, words in enumerate(body)]
        code.append(Instruction(len(code), "BRA", flow=Flow.JUMP, conditional=True, target=start))
    return Function([*code, Instruction(len(code), "EXIT", flow=Flow.EXIT)], 0, 0)


def test_the_longer_loop_of_each_launch_that_multiplies_counts():
    product = loops_in_a_row([WGMMA], [WGMMA, WGMMA, ("MOV",)])
    loops = Loops.of([loops_in_a_row([("IADD3",)] * 9), product, product])
    assert (loops.instructions, loops.cost) == (8, 2)


def test_what_tma_copies_is_loaded_and_written():
    function = loops_in_a_row([WGMMA, ("UTMALDG.2D", "[UR8], [UR4]")])
    loops = Loops.of([function], tma_bytes=1 / 64)
    assert (loops.shared_traffic, loops.global_traffic) == (48 + 16, 16)
    with pytest.raises(ValueError, match="tma_bytes"):
        Loops.of([function])


def test_a_producer_counts_in_full_and_the_loop_over_tiles_does_not():
    function = loops_in_a_row([("UTMALDG.2D", "[UR8], [UR4]"), ("MOV",)], [WGMMA])
    over_tiles = Instruction(6, "BRA", flow=Flow.JUMP, conditional=True, target=3)
    function.code[5:] = [
        Instruction(5, "STG.E"),
        over_tiles,
        Instruction(7, "EXIT", flow=Flow.EXIT),
    ]
    loops = Loops.of([function], tma_bytes=1 / 64)
    assert (loops.instructions, loops.of_producers) == (5, 3)
