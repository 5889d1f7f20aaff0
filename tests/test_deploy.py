"""Export, extend and predict."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import save_file

from cil import config
from cil.cli import main
from cil.deploy import Model, export, extend, save_onnx
from cil.errors import UserError
from cil.job import Job
from cil.train import train
from tests.helpers import METHODS, ROOT, method_in_session, run, saved_state, tiny_job

PRETRAINED = ["experiment=pretrained", "data=folder", "backbone.name=resnet18.a1_in1k"]


def save_images(images, names, folder, classes=range(99)):
    (x,) = images.read([torch.arange(len(images))])
    for number, (pixels, label) in enumerate(zip(x, images.labels.tolist(), strict=True)):
        if label in classes:
            Path(folder, names[label]).mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(pixels.permute(1, 2, 0).numpy())
            image.save(Path(folder, names[label], f"{number:04}.png"))


def test_every_method_predicts_in_a_new_process_and_extends_as_its_run_goes_on():
    expected = {}
    for name in METHODS:
        keeps = tiny_job(f"method={name}").method.memory.per_class
        settings = (
            f"method={name}",
            "epochs=1",
            "reg=incbd",
            *(["memory.per_class=3"] if keeps else []),
        )
        short, _ = run(*settings, "data.classes=5")
        whole, _ = run(*settings)
        method, data = whole.method, whole.curriculum
        if not expected:
            save_images(data.train, data.names, "new", classes=[5])
            save_images(data.test, ["all"] * 6, "test")
        export(whole.folder.path).save(f"{name}.cil")
        samples = torch.arange(len(data.test))
        scores = method.infer(data.test, samples, lambda x, m=method: m.scores(m.net(x).features))
        expected[name] = scores.softmax(dim=1)

        extended = extend(export(short.folder.path), "new", test_share=0).model
        assert extended.classes == data.names
        for key, value in saved_state(whole).items():
            assert key == "memory.ranks" or torch.equal(extended.state[key], value), (name, key)
        assert extended.exemplars.files == Model.load(f"{name}.cil").exemplars.files

    shutil.rmtree("runs")
    script = (
        f"import json, sys; sys.path.append({str(ROOT)!r}); from cil.deploy import Model\n"
        "for name in sys.argv[1:]:\n"
        "    found = Model.load(name + '.cil').predict('test')\n"
        "    print(json.dumps([[each.labels[0], each.confidences[0]] for each in found]))"
    )
    lines = subprocess.check_output([sys.executable, "-c", script, *METHODS]).splitlines()
    for name, line in zip(METHODS, lines, strict=True):
        labels, confidences = zip(*json.loads(line), strict=True)
        best = expected[name].max(dim=1)
        assert list(labels) == [data.names[index] for index in best.indices], name
        assert confidences == pytest.approx(best.values.tolist(), abs=2e-3), name


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Random ones, in a local file, for all but one test."""
    file = tmp_path_factory.mktemp("weights") / "resnet18.safetensors"
    save_file(timm.create_model("resnet18").state_dict(), file)
    return [f"backbone.weights={file}", "backbone.size=32"]


def paint(root, count=5, **colours):
    for name, colour in colours.items():
        Path(root, name).mkdir(parents=True)
        for number in range(count):
            image = Image.new("RGB", (40 + number, 50), colour)
            image.paste((9 * number,) * 3, (5, 5, 9 + number, 12))
            image.save(Path(root, name, f"{number}.jpg"))


def the_run():
    return str(next(Path("runs").glob("*/results.json")).parent)


@pytest.mark.parametrize("method", ["method.width=200", "method=simplecil"])
def test_the_four_commands(method, weights, capsys):
    paint("photos", **{"rouge, é": "red", "1": "blue"})
    paint("new", **{"=green": "lime", "1": "blue"})
    paint("unsorted", count=1, a="red", b="blue", c="lime")
    assert main(["train", *PRETRAINED, *weights, method, "data.root=photos"]) == 0
    shutil.rmtree("photos")
    assert main(["export", the_run(), "--out", "model.cil"]) == 0
    assert "It contains no images" in capsys.readouterr().out
    shutil.rmtree("runs")

    before = Path("model.cil").read_bytes()
    assert str(Path.cwd().parent).encode() not in before[:100_000]
    assert main(["extend", "model.cil", "new", "--out", "model2.cil"]) == 0
    shown = capsys.readouterr().out
    assert "only scored and not learned again: '1'" in shown
    assert "5 images of known classes: 100.00% before, 100.00% after" in shown
    assert Path("model.cil").read_bytes() == before
    assert Model.load("model2.cil").classes == ["1", "rouge, é", "=green"]

    Path("unsorted/b/cut.jpg").write_bytes(Path("unsorted/b/0.jpg").read_bytes()[:300])
    assert main(["predict", "model2.cil", "unsorted", "gone.png", "-k", "2"]) == 1
    output = capsys.readouterr()
    rows = list(csv.DictReader(output.out.splitlines()))
    assert [row["label"] for row in rows[::2]] == ["rouge, é", "1", "'=green"]
    assert float(rows[0]["confidence"]) > float(rows[1]["confidence"])
    assert all(word in output.err for word in ("cut.jpg", "gone.png", "2 of 5 files"))


def test_exemplars_are_announced_and_must_be_the_runs_own(weights, capsys):
    paint("photos", a="red", b="blue")
    paint("new", c="lime")
    assert (
        main(["train", *PRETRAINED, *weights, "method=icarl", "epochs=1", "data.root=photos"]) == 0
    )
    shutil.move("photos", "moved")
    assert main(["export", the_run(), "--out", "m.cil"]) == 1
    assert "--data-root" in capsys.readouterr().err
    assert main(["export", the_run(), "--out", "m.cil", "--data-root", "moved"]) == 0
    assert "It contains 8 of the training images" in capsys.readouterr().out
    assert len(extend(Model.load("m.cil"), "new").model.exemplars.files) == 12
    Path("moved/a/0.jpg").unlink()
    with pytest.raises(UserError, match="no longer holds the images"):
        export(the_run(), "moved")


def test_published_weights_with_their_own_preprocessing():
    paint("photos", count=2, a="red", b="blue")
    job = Job(
        config.compose(
            [*PRETRAINED, "data.root=photos", "method=simplecil", "trainer.precision=fp32"]
        )
    )
    train(job)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    x = torch.stack([prepare(Image.open(path)) for path in job.curriculum.train.paths])
    torch.testing.assert_close(job.method.means, model(x), atol=1e-3, rtol=1e-3)


def test_ranpac_is_ridge_regression_on_all_classes_at_once():
    method = method_in_session(2, "method=ranpac", "method.train_base=false")
    method.gram.zero_(), method.prototypes.zero_(), method.count.zero_()
    session = method.session
    for task in (range(3), range(3, 6)):
        images = session.images.select(session.labels < task.stop)
        method.session = type(session)(0, task, images)
        method.prototypes = method.prototypes[:, : task.stop]
        method.prototypes = F.pad(method.prototypes, (0, task.stop - method.prototypes.shape[1]))
        method.learn()
    h = (method.embed(torch.arange(36)) @ method.projection).clamp_min(0).double()
    ridge = method.ridge * h.square().sum(1).mean() * torch.eye(h.shape[1])
    readout = torch.linalg.solve(h.T @ h + ridge, h.T @ F.one_hot(session.labels).double())
    torch.testing.assert_close(h @ method.readout.double(), h @ readout, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["ranpac", "simplecil"])
def test_a_fixed_backbone_reads_each_image_once(name):
    job, seen = tiny_job(f"method={name}", "method.train_base=false"), []
    job.method.net.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    train(job)
    assert sum(seen) == len(job.curriculum.train) + len(job.curriculum.test)


@pytest.mark.parametrize("name", ["ranpac", "il2m", "dytox", "podnet"])
def test_onnx_gives_the_same_confidences_for_any_batch(name):
    job, _ = run(f"method={name}", "trainer.precision=fp32")
    save_onnx(export(job.folder.path), "model.onnx")
    assert str(ROOT).encode() not in Path("model.onnx").read_bytes()
    onnxruntime = pytest.importorskip("onnxruntime")
    session, method = onnxruntime.InferenceSession("model.onnx"), job.method.eval()
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == job.curriculum.names
    )
    for x in job.curriculum.test.read([torch.tensor([7]), torch.arange(0, 120, 9)]):
        (found,) = session.run(["confidences"], {"images": x.float().contiguous().numpy()})
        expected = method.scores(method.net(x).features).softmax(dim=1)
        torch.testing.assert_close(torch.from_numpy(found), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("target", ["os.mkdir", "cil.store.files.os.mkdir", "cil.job.Job"])
def test_a_model_file_runs_no_code(target):
    model = export(run()[0].folder.path)
    model.config["head"] = {"_target_": target, "path": "made"}
    model.save("model.cil")
    with pytest.raises(UserError, match="not part of this cil-lab"):
        Model.load("model.cil")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("extend m.cil old --out m.cil --overwrite", "or the input"),
        ("extend m.cil old --out other", "--overwrite"),
        ("extend m.cil old --out n.cil", "already knows every class"),
        ("extend m.cil nowhere --out n.cil", "nowhere is not a folder"),
        ("extend m.cil old --out nowhere/n.cil", "nowhere is not a folder"),
        ("predict other old", "other is damaged"),
        ("predict runs old", "cil export"),
        ("predict m.cil runs", "no image in runs"),
        ("export runs --out n.cil", "Name one inside it"),
    ],
)
def test_bad_input(command, message, capsys):
    export(run("epochs=1", "data.classes=3")[0].folder.path).save("m.cil")
    paint("old", count=1, **{"68": "red"})
    Path("other").write_text("precious")
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
    assert Path("other").read_text() == "precious" and not Path("n.cil").exists()
