import pytest
import torch
from safetensors.torch import load_file
from support import blob_arrays, tiny_run, write_blobs

import cltui
from cltui.config.errors import UsageError
from cltui.config.schema import ModelSettings
from cltui.models.network import Network
from cltui.runs.watcher import read_state

SMALL_TIMM = "timm/test_resnet.r160_in1k"


def backbone(folder, task):
    return {name: x for name, x in load_file(folder.checkpoint(task)).items() if "head" not in name}


@pytest.mark.parametrize(
    ("name", "shape", "parameters"),
    [
        ("mlp", (28, 28, 1), 478_410),
        ("resnet18", (32, 32, 3), 11_173_962),
        ("resnet50", (32, 32, 3), 23_520_842),
        ("core-convnet", (32, 32, 3), 6_464_858),
    ],
)
def test_the_papers_networks_have_their_known_sizes(name, shape, parameters):
    assert sum(p.numel() for p in Network(ModelSettings(name=name), shape, 10).parameters()) == parameters


@pytest.mark.parametrize("name", ["mlp", "convnet", "core-convnet", "patches", "resnet18"])
@pytest.mark.parametrize("shape", [(4, 4, 1), (37, 70, 3)])
def test_a_network_follows_the_shape_of_the_data(name, shape):
    network = Network(ModelSettings(name=name, hidden=[8]), shape, 5)
    assert network(network.blank_images(2)).shape == (2, 5)


@pytest.mark.parametrize("head", ["linear", "cosine"])
def test_a_large_head_trains_within_a_percent_of_fp32_and_evaluates_in_fp32(head):
    torch.manual_seed(0)
    network, features = Network(ModelSettings(name="convnet", head=head), (32, 32, 3), 100), torch.randn(16, 2048)
    network.bf16, exact = True, network.head(features)
    assert torch.equal(network.eval()(features), exact)
    rounded = network.train()(features)
    assert rounded.dtype == torch.float32 and 0 < (rounded - exact).norm() < 0.01 * exact.norm()


def test_a_finished_run_serves_as_pretrained_weights(blobs, reference, tmp_path):
    source = reference("joint")
    folder = tiny_run(blobs, tmp_path, {"model.init": str(source.path), "model.freeze": True})
    torch.testing.assert_close(backbone(folder, 2), backbone(source, 2), rtol=0, atol=0)
    assert cltui.load_results(folder.path)["protocol"]["pretrained"] == str(source.path.resolve())


def test_a_runs_weights_bring_their_input_size(reference, tmp_path):
    larger = write_blobs(tmp_path / "larger.npz", side=32, train=10)
    assert (
        tiny_run(larger, tmp_path / "run", {"model.init": str(reference("joint").path)}).settings().model.input_size
        == 8
    )


def test_a_frozen_backbone_computes_each_images_features_once(blobs, tmp_path, monkeypatch):
    from cltui.engine.features import Features

    computed, compute = [], Features.compute
    monkeypatch.setattr(
        Features, "compute", lambda self, rows, *rest: computed.append(len(rows)) or compute(self, rows, *rest)
    )
    tiny_run(blobs, tmp_path, {"model.freeze": True, "method.name": "ce", "buffer.selection": "qfds"})
    assert sum(computed) == len(blob_arrays()["y_train"]) + len(blob_arrays()["y_test"])


def test_weights_that_are_missing_or_do_not_fit_are_an_error(blobs, reference, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=r"do not fit model\.name"):
        tiny_run(blobs, tmp_path / "run", {"model.init": str(reference("joint").path), "model.width": 8})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="Make it with: cltui --preset pretrain-cifar100 --run-dir"):
        cltui.train("ce-cifar10-paper")
    with pytest.raises(UsageError, match="does not fit"):
        tiny_run(blobs, tmp_path / "run", {"model.init": "timm/resnet18.a1_in1k"})
    with pytest.raises(UsageError, match=r"Did you mean timm/resnet18\.a1_in1k"):
        tiny_run(blobs, tmp_path / "run", {"model.name": "timm/resnet18.a1_in1kk"})


def test_timm_weights_bring_their_own_size_and_normalisation_and_never_fail_silently(tmp_path, monkeypatch):
    """The hub is replaced by weights made here."""
    import timm

    create, config = timm.create_model, timm.get_pretrained_cfg(SMALL_TIMM[5:])
    published = create(SMALL_TIMM[5:], num_classes=0)
    data = write_blobs(tmp_path / "few.npz", classes=3, train=5, test=2)
    changes = {"model.name": SMALL_TIMM, "model.freeze": True}

    def hub(name, pretrained=False, **options):
        return published if pretrained else create(name, **options)

    monkeypatch.setattr(timm, "create_model", hub)
    folder = tiny_run(data, tmp_path / "run", changes)
    stored = backbone(folder, 2)
    assert folder.settings().model.input_size == config.input_size[-1]
    assert read_state(folder).started.image_shape == (8, 8, 3)
    assert stored["method/model.gain"].flatten().tolist() == pytest.approx([1 / x for x in config.std])
    assert all(torch.equal(stored[f"method/model.backbone.{name}"], x) for name, x in published.state_dict().items())

    def offline(name, pretrained=False, **options):
        if pretrained:
            raise OSError("no connection")
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(UsageError, match=r"could not be loaded.*no connection"):
        tiny_run(data, tmp_path / "offline", changes)


def test_a_transformer_takes_any_input_size():
    network = Network(ModelSettings(name="timm/test_vit", input_size=32), (8, 8, 3), 5)
    assert network(network.blank_images(2)).shape == (2, 5)


@pytest.mark.parametrize(("precision", "dtype"), [("fp32", torch.float32), ("bf16", torch.bfloat16)])
def test_a_loaded_model_computes_in_its_runs_precision(blobs, tmp_path, precision, dtype):
    changes = {"model.name": "mlp", "model.hidden": [8], "train.precision": precision}
    model, seen = cltui.load_model(tiny_run(blobs, tmp_path, changes).path), []
    model.method.model.backbone.register_forward_hook(lambda module, inputs, output: seen.append(output.dtype))
    model(torch.rand(2, 3, 8, 8))
    assert seen == [dtype]
