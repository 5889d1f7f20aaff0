"""Any timm model that exposes its stages through `forward_intermediates`."""

from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor

from cil.errors import UserError, suggest
from cil.nets.net import Backbone, resize
from cil.settings import Count
from cil.view import View


class Timm(Backbone):
    """Images are resized to `size`. By default that is only done where the weights call for it."""

    replayable = False  # some of timm's models draw on the host, or cache what they compute

    def __init__(
        self,
        name: str,
        pretrained: bool,
        weights: str | None,
        size: Count | None,
        options: dict[str, Any],
        fetch: bool = True,  # false where stored weights are about to replace them
    ) -> None:
        super().__init__()
        if weights and not (pretrained and Path(weights).expanduser().is_file()):
            raise UserError(
                f"backbone.weights={weights} needs that file, and backbone.pretrained=true."
            )
        local = (
            {"pretrained_cfg_overlay": {"file": str(Path(weights).expanduser())}} if weights else {}
        )
        self.model = _create(name, pretrained and fetch, options | local)
        published = self.model.pretrained_cfg
        native = options.get("img_size") or published["input_size"][-1]
        self.size = size or (native if pretrained or published.get("fixed_input_size") else None)
        if pretrained and self.size:
            self.statistics = published["mean"], published["std"]
            squash, side = (
                published.get("crop_mode") == "squash",
                int(self.size / published["crop_pct"]),
            )
            smooth: Any = "bilinear" if published["interpolation"] == "bilinear" else "bicubic"
            self.view = View(self.size, (side, side) if squash else side, smooth)
        self.fusable = [m for m in self.model.modules() if getattr(m, "fused_attn", False)]
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        try:
            with torch.no_grad():
                stages, embedding = self.eval()(torch.zeros(1, 3, *[self.size or native] * 2))
        except (RuntimeError, AssertionError) as error:
            raise UserError(
                f"backbone.name={name} cannot read images of backbone.size={size} ({error}). "
                f"Its own size is {native}."
            ) from error
        self.widths = (*(stage.shape[1] for stage in stages[:-1]), embedding.shape[1])

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        # On a CPU in bfloat16, fused attention's backward pass is several times slower.
        for attention in self.fusable:
            attention.fused_attn = not (self.training and torch.is_autocast_enabled("cpu"))
        last, stages = self.model.forward_intermediates(resize(x, self.size))
        return stages, self.model.forward_head(last, pre_logits=True).float()


def _create(name: str, pretrained: bool, options: dict[str, Any]) -> Any:
    if ":" in name or not timm.is_model(name):
        raise UserError(f"timm has no backbone.name={name}. {suggest(name, timm.list_models())}")
    try:
        model = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except Exception as error:  # timm, its models and the hub's client each have their own
        raise UserError(
            f"timm cannot make backbone.name={name} ({' '.join(str(error).split())[:300]}). "
            "Check the name and backbone.options. Without a network, give backbone.weights=FILE."
        ) from error
    if not hasattr(model, "forward_intermediates"):
        raise UserError(f"backbone.name={name} does not expose its stages. Choose another model.")
    return model
