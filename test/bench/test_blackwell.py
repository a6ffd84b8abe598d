import pytest

from bench import blackwell, records


@pytest.mark.parametrize("name", blackwell.NAMES)
def test_loop_has_not_grown(name):
    recorded = records.load("stc loops")[blackwell.TARGET][name]
    assert blackwell.cost(name) <= 1.05 * recorded, "if that is meant, run ./dev bench --write"


def test_gate_and_up_are_two_products():
    assert blackwell.multiply_adds_of_steps("moe_layer") == [2 * 128 * 128 * 64, 128 * 256 * 64]
