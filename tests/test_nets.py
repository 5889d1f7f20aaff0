import pytest
import torch
from timm.models.convit import ConVit
from torch import nn

from cil import config
from cil.hardware import Hardware
from cil.nets.resnet import ConvNorm
from cil.settings import build
from tests.helpers import first_batch, method_in_session, run, shake


def backbone(*settings):
    return build(config.compose(settings)["backbone"], "backbone")


@pytest.mark.parametrize(
    ("settings", "parameters", "widths", "sides"),
    [
        ("backbone=resnet18", 11_168_832, (64, 128, 256, 512), [32, 16, 8, 4]),
        ("data=imagenet100", 11_176_512, (64, 128, 256, 512), [56, 28, 14, 7]),
        ("backbone=resnet32", 466_256, (16, 32, 64), [32, 16, 8]),
        ("method=der", 463_504, (16, 32, 64), [32, 16, 8]),
        ("method=der data=imagenet100", 11_176_512, (64, 128, 256, 512), [56, 28, 14, 7]),
        ("method=podnet", 463_504, (16, 32, 64, 64), [32, 16, 8, 8]),
        ("method=podnet data=imagenet100", 11_168_832, (64, 128, 256, 512), [112, 56, 28, 14]),
        ("backbone=convit", 10_684_716, (384,) * 6, [8] * 5 + [1]),
        ("backbone=convit data=imagenet100", 11_011_884, (384,) * 6, [14] * 5 + [1]),
        ("backbone=pvtv2", 12_401_344, (64, 128, 320, 512), [32, 16, 8, 4]),
    ],
)
def test_published_sizes(settings, parameters, widths, sides):
    net, side = backbone(*settings.split()).eval(), 224 if "imagenet" in settings else 32
    assert sum(parameter.numel() for parameter in net.parameters()) == parameters
    stages, embedding = net(torch.zeros(1, 3, side, side))
    assert net.widths == widths == tuple(stage.shape[1] for stage in stages)
    assert [stage.shape[2] for stage in stages] == sides
    assert embedding.shape == (1, widths[-1])


@pytest.mark.parametrize(("method", "signed"), [("ucir", True), ("replay", False)])
def test_only_ucir_drops_the_last_relu(method, signed):
    stages, _ = backbone(f"method={method}")(torch.randn(2, 3, 8, 8))
    assert [bool(stage.min() < 0) for stage in stages] == [False, False, False, signed]


def test_folded_batch_norm_is_the_same_function():
    layer, x = ConvNorm(3, 5, 3, stride=2), torch.randn(4, 3, 8, 8)
    shake(layer, by=0.5)
    layer(3 * x + 1)
    torch.testing.assert_close(layer.eval()(x), layer.norm(layer.conv(x)))


def test_convit_is_timms_function_for_each_task_token():
    ours = backbone("method=dytox", "experiment=demo").eval()
    ours.grow()
    shake(ours, by=0.1)
    timms = ConVit(16, 4, embed_dim=16, num_heads=4, depth=3, local_up_to_layer=2, num_classes=0)
    timms.patch_embed, timms.pos_embed, timms.norm = ours.patch_embed, ours.pos_embed, nn.Identity()
    timms.blocks = nn.ModuleList([*ours.local, ours.last])
    x = torch.randn(3, 3, 16, 16)
    for token, embedding in zip(ours.tokens, ours(x)[1].chunk(2, dim=1), strict=True):
        timms.cls_token = token
        torch.testing.assert_close(embedding, timms.eval()(x), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        "backbone=pvtv2 method=icarl_vit",
        "backbone=convit method=der",
        "backbone=timm backbone.name=test_resnet method=podnet",
        "backbone=timm backbone.name=test_vit +backbone.options.img_size=32 method=ewc",
        "backbone=timm backbone.name=test_efficientnet recipe=dytox_plus",
    ],
)
def test_other_backbones_train_with_every_regularizer(settings):
    job, results = run(*settings.split(), "reg=[incbd,aux,rfc,cwd]")
    assert results["finished"]
    assert min(job.folder.read_metrics()[0]["loss"][name] for name in ("aux", "incbd")) > 0


@pytest.mark.parametrize("name", ["convit", "pvtv2"])
def test_attention_in_bfloat16_gives_float32s_gradients_and_leaves_inference_alone(name):
    net, x = backbone(f"backbone={name}", "experiment=demo"), torch.randn(4, 3, 16, 16)

    def embed(low):
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=low):
            return net(x)[1]

    def gradient(low):
        parts = torch.autograd.grad(embed(low)[:, 0].sum(), [*net.parameters()], allow_unused=True)
        return torch.cat([part.flatten() for part in parts if part is not None])

    net.eval()
    before = embed(low=True)
    net.train()
    exact, rounded = gradient(low=False), gradient(low=True)
    assert 0 < (rounded - exact).norm() < 0.03 * exact.norm()
    net.eval()
    assert torch.equal(embed(low=True), before)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_follows_the_hardware(native, dtype, monkeypatch):
    monkeypatch.setattr("cil.hardware.has_native_bfloat16", lambda device: native)
    assert Hardware("cpu", "auto", 1, 1).dtype == dtype
    assert Hardware("cpu", "fp32", 1, 1).dtype == torch.float32


def test_bfloat16_gradients_are_right_where_a_map_has_shrunk_to_one_column():
    method = method_in_session(
        0, "backbone=resnet18", "backbone.stem=224", "backbone.widths=[32,32,32,32]"
    )
    method.net.compute_dtype, batch = torch.bfloat16, first_batch(method)
    for _ in range(3):
        torch.full((32, 32, 3, 3), torch.nan)  # what the kernel would find in fresh memory
        method.zero_grad()
        method.training_step(batch)["loss"].backward()
        taps = method.net.backbone.stages[3][0].first.conv.weight.grad.abs().sum((0, 1))
        assert taps.sum() == taps[1, 1] > 0  # only the centre tap meets a pixel


@pytest.mark.parametrize("method", ["ucir", "wa", "podnet"])
def test_gradients_stay_channels_last_through_every_kind_of_shortcut(method):
    """In any other layout BatchNorm takes a slow path."""
    net, layouts = backbone(f"method={method}", "backbone=resnet32"), []

    def watch(layer, inputs, output):
        last = torch.channels_last
        output.register_hook(lambda grad: layouts.append(grad.is_contiguous(memory_format=last)))

    for stage in net.stages[:-1]:
        stage.register_forward_hook(watch)
    net(torch.randn(2, 32, 32, 3).permute(0, 3, 1, 2))[1].square().sum().backward()
    assert layouts == [True] * (len(net.stages) - 1)
