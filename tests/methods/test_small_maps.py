"""The layers that work by matrix products, against PyTorch's own."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from cltui.models.small_maps import Convolution, Quadrants

sides = st.integers(1, 9)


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


@given(height=st.integers(4, 8), width=st.integers(4, 8))
@settings(max_examples=10)
def test_a_deep_convolution_trains_within_a_percent_of_fp32_and_evaluates_closer(height, width):
    torch.manual_seed(0)
    layer = Convolution(256, 272, 3, 1, bias=False).to(memory_format=torch.channels_last)
    maps = torch.randn(20, 256, height, width).bfloat16().float().requires_grad_()
    inputs = [maps, layer.weight]
    plain = with_gradients(F.conv2d(maps, layer.weight, padding=1), inputs)
    for training, tolerance in ((True, 0.01), (False, 0.004)):
        with torch.autocast("cpu"):
            ours = layer.train(training)(maps.bfloat16())
        for found, expected in zip(with_gradients(ours, inputs), plain, strict=True):
            assert (found - expected).norm() < tolerance * expected.norm()


def test_a_method_can_take_gradients_of_a_deep_convolutions_gradients():
    torch.manual_seed(0)
    layer, maps = Convolution(256, 256, 3, 1, bias=False), torch.randn(20, 256, 4, 4)

    def second(bf16):
        def loss(weight):
            with torch.autocast("cpu", enabled=bf16):
                result = torch.func.functional_call(layer, {"weight": weight}, maps.bfloat16() if bf16 else maps)
            return result.float().square().sum()

        return torch.func.grad(lambda weight: torch.func.grad(loss)(weight).square().sum())(layer.weight)

    assert (second(True) - second(False)).norm() < 0.02 * second(False).norm()


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (1, 2)])
def test_a_method_can_take_each_batchs_gradients_at_once(size, stride):
    torch.manual_seed(0)
    layer, batches = Convolution(256, 256, size, stride, bias=False), torch.randn(2, 20, 256, 4, 4).bfloat16()

    def loss(weight, maps):
        return torch.func.functional_call(layer, {"weight": weight}, maps).float().square().sum()

    gradients = torch.func.vmap(torch.func.grad(loss, (0, 1)), (None, 0))
    ours, plain = gradients(layer.weight.bfloat16(), batches), gradients(layer.weight, batches.float())
    for found, expected in zip(ours, plain, strict=True):
        assert (found - expected).norm() < 0.02 * expected.norm()


def test_a_strided_convolution_has_forward_derivatives_and_takes_an_empty_batch():
    torch.manual_seed(0)
    layer, (maps, tangent) = Convolution(128, 8, 3, 2, bias=False).bfloat16(), torch.randn(2, 3, 128, 8, 8).bfloat16()
    torch.testing.assert_close(torch.func.jvp(layer, (maps,), (tangent,))[1], layer(tangent))
    assert layer(maps[:0]).shape == (0, 8, 4, 4)
