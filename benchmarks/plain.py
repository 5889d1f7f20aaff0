"""The baseline: one epoch of fine-tuning and a test pass, as a PyTorch tutorial would write them.

It is float32, in the default memory layout, and transforms image by image in loader workers.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from cil.data.files import FileImages
from cil.data.images import Images, PixelImages
from cil.job import Job

MOST_WORKERS = 8


@dataclass
class OneByOne(Dataset[tuple[Tensor, int]]):
    images: Images
    transform: Callable[[Image.Image], Tensor]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        if isinstance(self.images, FileImages):
            image = Image.open(os.fsdecode(self.images.paths[index])).convert("RGB")
        else:
            assert isinstance(self.images, PixelImages)
            image = Image.fromarray(self.images.pixels[index].numpy())
        return self.transform(image), int(self.images.labels[index])


def plain_loader(images: Images, batch_size: int, training: bool) -> DataLoader:
    steps = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    if training:
        steps.insert(0, transforms.RandomHorizontalFlip())
    if isinstance(images, FileImages):
        view = images.view
        central = [transforms.Resize(view.resize), transforms.CenterCrop(view.size)]
        steps[:0] = [transforms.RandomResizedCrop(view.size)] if training else central
    elif training:
        steps.insert(0, transforms.RandomCrop(images.view.shape, padding=4))
    dataset = OneByOne(images, transforms.Compose(steps))
    workers = min(MOST_WORKERS, torch.get_num_threads(), (len(images) - 1) // batch_size)
    return DataLoader(dataset, batch_size, shuffle=training, num_workers=workers)


def plain_seconds(job: Job) -> float:
    """For the new classes of the last session. The base session's images warm up."""
    device, curriculum, size = job.hardware.device, job.curriculum, job.method.recipe.batch_size
    backbone = job.method.net.backbone.to(device, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    head = nn.Linear(backbone.outputs, len(curriculum.names), device=device)
    optimizer = torch.optim.SGD([*backbone.parameters(), *head.parameters()], 0.01, momentum=0.9)
    for index in range(len(curriculum.tasks)):
        start, session = time.perf_counter(), curriculum.session(index)
        backbone.train()
        for x, y in plain_loader(session.images.select(session.samples), size, training=True):
            loss = F.cross_entropy(head(backbone(x.to(device))[1]), y.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
        backbone.eval()
        with torch.no_grad():
            for x, y in plain_loader(curriculum.test_images(index), size, training=False):
                (head(backbone(x.to(device))[1]).argmax(dim=1).cpu() == y).sum()
    return time.perf_counter() - start
