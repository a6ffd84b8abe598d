import pytest

from bench import records
from bench.counts import TARGETS, WORKLOADS, compile_file, source_of

pytestmark = pytest.mark.parametrize("target", TARGETS)


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_has_not_grown(name, target):
    count = compile_file(source_of(name), target).count()
    assert (len(count.launches), count.scratch_bytes, count.has_loop) == (1, 0, False)
    assert count.registers <= 128
    assert count.elements_per_thread <= 32
    recorded = records.load("stc")[target][name]
    assert count.instructions <= 1.05 * recorded, "if that is meant, run ./dev bench record"


@pytest.mark.parametrize("rows", [1, 16])
@pytest.mark.parametrize("name", ["bias_gelu", "swiglu", "mxfp4_quantize", "mxfp4_dequantize"])
def test_small_batch_has_a_shorter_path(name, rows, target):
    compiled = compile_file(source_of(name), target)
    small, large = compiled.count_small_batch(rows), compiled.count()
    assert small.elements_per_thread == 8
    assert small.loaded_bytes == pytest.approx(large.loaded_bytes)
    assert small.latency < 0.7 * large.latency


def test_counts_only_the_launches_that_run(tmp_path, target):
    source = tmp_path / "scale.st"
    source.write_text("kernel scale(x: f32[M, N], w: f32[N]) -> (y: f32[M, N]) { return x * w }")
    compiled = compile_file(source, target)
    assert len(compiled.kernel["launches"]) > 1
    aligned, odd = compiled.count(4096), compiled.count(4095)
    assert len(aligned.launches) == len(odd.launches) == 1
    assert aligned.launches[0].function is not odd.launches[0].function
    assert aligned.elements == 4096 * 4096
    assert aligned.loaded_bytes == pytest.approx(8, rel=0.01)
