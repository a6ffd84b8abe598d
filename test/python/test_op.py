"""Calls that autograd, a tracer or a compiler of PyTorch's has to see."""

import numpy as np
import pytest
import stc
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

SCALE = "kernel k(x: f32[N], a: f32) -> (y: f32[N]) { return x * a }"
ADD_TO = "kernel k(inout x: f32[N], w: f32[N]) { x = x + w }"


@pytest.fixture(params=["eager", "compiled"])
def prepare(request):
    torch.compiler.reset()
    if request.param == "eager":
        return lambda function: function
    return torch.compile(backend="aot_eager", fullgraph=True)


def parameter(size=4):
    return torch.nn.Parameter(torch.ones(size))


def assert_only_backward_fails(result, expected):
    assert result.tolist() == expected
    with pytest.raises(stc.Error, match="stc kernels have no gradient"):
        result.sum().backward()


def test_a_result_has_no_gradient(prepare):
    k = stc.compile(SCALE)
    assert_only_backward_fails(prepare(lambda w: k(w, 2))(parameter()), [2] * 4)
    assert_only_backward_fails(prepare(lambda w: k(w * 2, 2) + w)(parameter()), [5] * 4)
    assert_only_backward_fails(prepare(lambda w: k.op(w, 2.0))(parameter()), [2] * 4)


def test_the_rest_of_a_model_can_be_trained(prepare):
    k, w = stc.compile(SCALE), parameter()
    prepare(lambda w: k(w, 3).detach() * w)(w).sum().backward()
    assert w.grad.tolist() == [3] * 4


@pytest.mark.parametrize("halves", [lambda y: (y[:2], y[2:]), lambda y: y.chunk(2)])
def test_what_a_kernel_overwrites_has_no_gradient(prepare, halves):
    add_to = stc.compile(ADD_TO)

    def model(w):
        y = w * 2
        add_to(*halves(y))
        return y + w

    assert_only_backward_fails(prepare(model)(parameter()), [5, 5, 3, 3])


def test_a_buffer_written_from_a_parameter_has_no_gradient(prepare):
    add_to, total = stc.compile(ADD_TO), torch.ones(4)
    prepare(lambda total, w: add_to(total, w))(total, parameter())
    assert_only_backward_fails(total, [2] * 4)


def test_a_parameter_may_be_inout(prepare):
    add_to, w = stc.compile(ADD_TO), parameter()
    prepare(lambda w: add_to(w, torch.ones(4)))(w)
    prepare(lambda w: add_to(w[:2], torch.ones(2)))(w)
    assert (w.tolist(), w.is_leaf) == ([3, 3, 2, 2], True)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_mode_has_no_derivative_either():
    k, x = stc.compile(SCALE), torch.ones(4)
    with forward_ad.dual_level(), pytest.raises(stc.Error, match="no gradient"):
        k(forward_ad.make_dual(x, x), 2)
    with pytest.raises(stc.Error, match="no gradient"):
        torch.func.jvp(lambda x: k(x, 2), (x,), (x,))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize(
    "trace",
    [
        lambda f, x: make_fx(f)(x),
        lambda f, x: make_fx(f, pre_dispatch=True)(x),
        lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
        lambda f, x: torch.jit._trace.trace(f, x),
    ],
)
def test_a_trace_records_the_call(trace):
    k, add_to = stc.compile(SCALE), stc.compile(ADD_TO)

    def model(x):
        y = k(x, np.float32(2))
        add_to(y, x)
        return y

    assert trace(model, torch.ones(4))(torch.arange(4.0)).tolist() == [0, 3, 6, 9]


def test_fake_tensors_get_fake_results():
    k, add_to = stc.compile(SCALE, "sm_90"), stc.compile(ADD_TO)
    with FakeTensorMode():
        x = torch.ones(5)
        add_to(x, parameter(5))
        assert k(x, 2).shape == (5,)
        assert k(torch.ones(5, device="cuda"), 2).is_cuda
    assert k(x, 2).fake_mode is x.fake_mode


@pytest.mark.filterwarnings("ignore:.*batching rule")
def test_vmap_calls_the_kernel_for_each_row():
    k = stc.compile(SCALE)
    assert torch.equal(torch.vmap(lambda row: k(row, 2))(torch.eye(2)), torch.eye(2) * 2)


def test_a_plain_call_skips_the_dispatcher(monkeypatch):
    k = stc.compile(SCALE)
    monkeypatch.setattr(k, "_op", "not callable")
    assert k(torch.ones(1), 2) == 2
    with torch.no_grad():
        assert k(parameter(1), 2) == 2


def test_scalars_are_checked_on_the_way_to_the_op():
    with pytest.raises(TypeError, match="'a': expected a number, found Tensor"):
        stc.compile(SCALE)(parameter(), torch.tensor(2.0))


def test_scalars_may_be_numpys(prepare, request):
    if torch.__version__ < "2.9" and request.node.callspec.id == "compiled":
        pytest.skip("this PyTorch cannot trace them, as docs/calling.md says")
    k = stc.compile(
        "kernel k(x: f32[N], a: f32, n: i32, b: bool) -> (y: f32[N]) {"
        " return where(b, x * a + f32(n), 0) }"
    )
    model, x = prepare(lambda x, a, n, b: k(x, a, n, b)), torch.ones(1)
    assert model(x, np.float32(2), np.int32(1), np.True_) == 3
    assert model(x, np.float32(4), np.int32(2), np.True_) == 6
    assert model(x, np.float32(4), np.int32(2), np.False_) == 0
    assert prepare(lambda x: k(x, np.float32(2), 0, True))(x) == 2


def test_a_transform_may_wrap_only_the_results_or_out():
    k, x = stc.compile(SCALE), torch.ones(4)
    assert torch.func.grad(lambda w: (k(x, 2) * w).sum())(torch.ones(4)).tolist() == [2] * 4
    assert torch.vmap(lambda y: k(x, 2, out=y))(torch.zeros(2, 4)).tolist() == [[2] * 4] * 2


@pytest.mark.parametrize("make", [torch.ones, parameter])
def test_a_wrong_out_is_refused_before_anything_changes(make):
    k = stc.compile("kernel k(inout c: f32[N], w: f32[N]) -> (y: f32[N]) { c += w\n return c }")
    c = torch.ones(4)
    for out, message in [(torch.ones(5), "out=: expected"), (c, "overlap|share")]:
        with pytest.raises(ValueError, match=message):
            k(c, make(4), out=out)
    assert c.tolist() == [1] * 4


class Weight(torch.nn.Parameter):
    shard = 0


def test_neither_a_default_device_nor_a_weights_class_needs_the_dispatcher(monkeypatch):
    k = stc.compile(SCALE)
    monkeypatch.setattr(k, "_op", "not callable")
    assert k(Weight(torch.ones(1), requires_grad=False), 2) == 2
    x, y = torch.ones(1), torch.zeros(1)
    with torch.device("meta"):
        assert k(x, 2, out=y) is y
        assert k(x, 3).item() == 3
    assert y == 2


def test_a_default_device_hides_nothing_that_has_to_see_a_call():
    seen = []

    class Watching(torch.nn.Parameter):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), named=None):
            seen.append(str(function))
            return super().__torch_function__(function, types, arguments, named or {})

    k, x = stc.compile(SCALE), torch.ones(2)
    with torch.device("cpu"):
        assert make_fx(lambda x: k(x, 2))(x)(x + 1).tolist() == [4, 4]
        assert_only_backward_fails(k(Weight(x), 2), [2, 2])
        k(Watching(x, requires_grad=False), 2)
    assert any(name.startswith("stc.k_") for name in seen)
