import pytest

from bench import records
from bench.counts import compile_file, source_of
from bench.machine_code import Flow, Function, Instruction
from bench.products import PRODUCTS, TARGETS, Loops, loops_of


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
        Instruction(1, "HGMMA.64x128x16.F32"),
        Instruction(2, "BRA", flow=Flow.JUMP, conditional=True, target=1),
        Instruction(3, "FADD"),
        Instruction(4, "BRA", flow=Flow.JUMP, conditional=True, target=1),
        Instruction(5, "EXIT", flow=Flow.EXIT),
        Instruction(6, "BRA", flow=Flow.JUMP, target=1),
    ]
    loops = Loops.of([Function(code, 0, 0)])
    assert (loops.instructions, loops.cost) == (4, 4)
