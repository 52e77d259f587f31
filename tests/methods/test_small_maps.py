"""The layers that work by matrix products, against PyTorch's own."""

import math
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from cltui.models.small_maps import Convolution, Quadrants

sides = st.integers(1, 9)
precisions = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.02), (torch.float32, 1e-5)])


@pytest.fixture(autouse=True, scope="module")
def as_with_avx2():
    """So that every machine tests Winograd's method in fp32."""
    with mock.patch("torch.backends.cpu.get_cpu_capability", return_value="AVX2"):
        yield


def functions_of(layer):
    """The layer and PyTorch's convolution, each as a function of the maps and the weight."""
    return (
        lambda maps, weight: torch.func.functional_call(layer, {"weight": weight}, maps),
        lambda maps, weight: F.conv2d(maps, weight, None, layer.stride, layer.padding),
    )


def with_gradients(result, inputs):
    torch.manual_seed(1)
    return result, *torch.autograd.grad(result, inputs, torch.randn(result.shape).to(result.dtype))


@given(sides, sides)
def test_quadrants_are_the_means_of_a_maps_quarters(height, width):
    torch.manual_seed(0)
    maps = torch.randn(3, 5, height, width, requires_grad=True)
    plain = F.avg_pool2d(maps, (math.ceil(height / 2), math.ceil(width / 2)), ceil_mode=True).flatten(2)
    torch.testing.assert_close(with_gradients(Quadrants(height, width)(maps), maps), with_gradients(plain, maps))


@pytest.mark.parametrize(("channels", "size"), [(128, 3), (1024, 1), (8, 1)])
@given(height=st.integers(1, 17), width=st.integers(1, 17), stride=st.integers(1, 2), bias=st.booleans())
def test_a_convolution_in_bf16_is_the_fp32_one_but_for_rounding(channels, size, height, width, stride, bias):
    torch.manual_seed(0)
    layer = Convolution(channels, 6, size, stride, bias).to(memory_format=torch.channels_last)
    maps = torch.randn(3, channels, height, width, requires_grad=True)
    with torch.autocast("cpu"):
        with torch.inference_mode():  # what a user's earlier call leaves behind must not stop training
            layer(maps.bfloat16())
        ours = layer(maps.bfloat16())
    plain = F.conv2d(maps, layer.weight, layer.bias, stride, size // 2)
    inputs = [maps, *layer.parameters()]
    for found, expected in zip(with_gradients(ours, inputs), with_gradients(plain, inputs), strict=True):
        assert found.shape == expected.shape
        assert (found - expected).norm() < 0.02 * expected.norm()


def errors(found, expected):
    return torch.stack([(a.double() - b).norm() / b.norm() for a, b in zip(found, expected, strict=True)])


@given(height=st.integers(4, 8), width=st.integers(4, 8))
@settings(max_examples=10)
def test_a_deep_convolution_in_bf16_trains_within_a_percent_of_fp32_and_evaluates_as_closely_as_pytorchs(height, width):
    torch.manual_seed(0)
    layer = Convolution(256, 272, 3, 1, bias=False).to(memory_format=torch.channels_last)
    maps = torch.randn(20, 256, height, width).bfloat16().float().requires_grad_()
    inputs = [maps, layer.weight]
    exact = with_gradients(F.conv2d(maps, layer.weight, padding=1), inputs)
    with torch.autocast("cpu"):
        trained, evaluated = (layer.train(training)(maps.bfloat16()) for training in (True, False))
        plain = F.conv2d(maps, layer.weight, padding=1)  # how much this rounds depends on the CPU
    assert errors(with_gradients(trained, inputs), exact).max() < 0.01
    ours, pytorchs = (errors(with_gradients(result, inputs), exact) for result in (evaluated, plain))
    assert ours[0] < 1.1 * pytorchs[0]
    assert (ours < (1.1 * pytorchs).clamp(min=0.004)).all()


@pytest.mark.parametrize(
    ("images", "inputs", "outputs", "height", "width"),
    [(37, 64, 72, 32, 32), (17, 512, 520, 4, 4), (16, 256, 256, 7, 8), (13, 128, 160, 14, 19)],
)
def test_a_wide_convolution_in_fp32_is_good_to_five_digits(images, inputs, outputs, height, width):
    torch.manual_seed(0)
    layer = Convolution(inputs, outputs, 3, 1, bias=False).to(memory_format=torch.channels_last)
    maps = torch.randn(images, inputs, height, width, requires_grad=True)
    ours, plain = layer(maps), F.conv2d(maps, layer.weight, padding=1)
    assert ours.is_contiguous(memory_format=torch.channels_last)
    assert errors(*(with_gradients(result, [maps, layer.weight]) for result in (ours, plain))).max() < 1e-5


@pytest.mark.parametrize("capability", ["AVX2", "AVX512", "DEFAULT"])
def test_a_convolution_in_fp32_is_pytorchs_own_except_with_avx2(capability):
    torch.manual_seed(0)
    layer, maps = Convolution(256, 256, 3, 1, bias=False), torch.randn(32, 256, 8, 8)
    with mock.patch("torch.backends.cpu.get_cpu_capability", return_value=capability):
        assert torch.equal(layer(maps), F.conv2d(maps, layer.weight, padding=1)) == (capability != "AVX2")


def test_an_images_result_does_not_depend_on_its_place_in_the_batch():
    torch.manual_seed(0)
    layer, maps, order = Convolution(256, 256, 3, 1, bias=False).eval(), torch.randn(32, 256, 8, 8), torch.randperm(32)
    assert torch.equal(layer(maps[order]), layer(maps)[order])


def test_fp32_maps_under_autocast_round_no_more_than_bf16_ones():
    torch.manual_seed(0)
    layer, maps = Convolution(256, 256, 3, 1, bias=False), torch.randn(20, 256, 8, 8)
    with torch.autocast("cpu"):
        ours = layer(maps)
    assert errors([ours], [layer(maps)]) < 0.01


def test_a_convolution_can_be_exported_for_any_batch():
    torch.manual_seed(0)
    layer, maps = Convolution(256, 256, 3, 1, bias=False).eval(), torch.randn(20, 256, 8, 8)
    exported = torch.export.export(layer, (maps,), dynamic_shapes=[{0: torch.export.Dim("images")}]).module()
    assert errors([exported(maps[:3])], [layer(maps)[:3]]) < 1e-5


@precisions
def test_a_method_can_take_gradients_of_a_deep_convolutions_gradients(dtype, tolerance):
    torch.manual_seed(0)
    layer, maps = Convolution(256, 256, 3, 1, bias=False), torch.randn(20, 256, 8, 8)

    def second(convolve, dtype):
        def loss(weight):
            return convolve(maps.to(dtype), weight.to(dtype)).float().square().sum()

        return torch.func.grad(lambda weight: torch.func.grad(loss)(weight).square().sum())(layer.weight)

    ours, plain = functions_of(layer)
    assert errors([second(ours, dtype)], [second(plain, torch.float32)]) < tolerance


@precisions
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (1, 2)])
def test_a_method_can_take_each_batchs_gradients_at_once(size, stride, dtype, tolerance):
    torch.manual_seed(0)
    layer, batches = Convolution(256, 256, size, stride, bias=False), torch.randn(2, 20, 256, 8, 8)

    def gradients(convolve, dtype):
        of_one = torch.func.grad(lambda *inputs: convolve(*inputs).float().square().sum(), (0, 1))
        return torch.func.vmap(of_one, (0, None))(batches.to(dtype), layer.weight.to(dtype))

    ours, plain = functions_of(layer)
    assert errors(gradients(ours, dtype), gradients(plain, torch.float32)).max() < tolerance


@precisions
@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolution_has_forward_derivatives_and_takes_an_empty_batch(stride, dtype, tolerance):
    torch.manual_seed(0)
    layer, (maps, tangent) = Convolution(256, 256, 3, stride, bias=False).to(dtype), torch.randn(2, 20, 256, 8, 8)
    ours, plain = functions_of(layer)
    point, direction = (maps.to(dtype), layer.weight), (tangent.to(dtype), layer.weight.flip(0))
    expected = torch.func.jvp(plain, *(tuple(each.float() for each in pair) for pair in (point, direction)))
    assert errors(torch.func.jvp(ours, point, direction), expected).max() < tolerance
    assert errors(torch.func.jvp(layer, point[:1], direction[:1])[1:], [layer(direction[0])]) < tolerance
    assert layer(point[0][:0]).shape == (0, 256, 8 // stride, 8 // stride)


def test_a_strided_convolutions_forward_derivative_is_its_result_on_the_tangent():
    torch.manual_seed(0)
    layer, (maps, tangent) = Convolution(128, 8, 3, 2, bias=False).bfloat16(), torch.randn(2, 3, 128, 8, 8).bfloat16()
    torch.testing.assert_close(torch.func.jvp(layer, (maps,), (tangent,))[1], layer(tangent))
