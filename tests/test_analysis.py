"""Each analysis equals a slow NumPy transcription of its paper's formula."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from cil import metrics
from cil.analysis import measures
from cil.analysis.run import analyze
from cil.cli import main
from cil.methods.simclr import nt_xent
from cil.runner import grow
from cil.store import files
from tests.helpers import run, tiny_job


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def slow_eigenvectors(rows):
    values, vectors = np.linalg.eigh(sum(np.outer(row, row) for row in rows) / len(rows))
    return [vectors[:, j] for j in np.argsort(-values) if values[j] > 1e-12 * values.max()]


def slow_similarities(a, b):
    return [abs(u @ v) for u, v in zip(slow_eigenvectors(a), slow_eigenvectors(b), strict=False)]


def slow_shift(a, b, tau):
    total = 0
    for i in range(len(a)):
        p, q = (np.exp(unit(rows) @ unit(rows)[i] / tau) for rows in (a, b))
        p, q = p / p.sum(), q / q.sum()
        total += (p * np.log(p / q)).sum()
    return total / len(a)


@pytest.mark.parametrize(("count", "width", "rank"), [(40, 12, 12), (6, 12, 6), (40, 12, 3)])
def test_ranks(count, width, rank):
    features = torch.randn(count, rank) @ torch.randn(rank, width)
    energy = np.linalg.svd(unit(features.double().numpy()), compute_uv=False) ** 2
    shares = energy[:rank] / count
    assert metrics.ranks(features) == {
        "algebraic_rank": rank,
        "thresholded_rank": next(k for k in range(99) if energy[:k].sum() >= 0.99 * energy.sum()),
        "effective_rank": pytest.approx(np.exp(-(shares * np.log(shares)).sum())),
    }


def test_orthonormal_rows_have_all_three_ranks_equal_to_their_number():
    assert list(metrics.ranks(torch.eye(9, 20)).values()) == pytest.approx([9, 9, 9])


@pytest.mark.parametrize("shape", [(30, 5), (4, 9), (1, 3)])
def test_eigenvector_similarity_and_relation_shift(shape):
    a, b = torch.rand(2, *shape).double()
    found = measures.eigenvector_similarity(measures.eigenvectors(a), measures.eigenvectors(b), 7)
    expected = slow_similarities(a.numpy(), b.numpy())
    assert found[: len(expected)].tolist() == pytest.approx(expected)
    assert found[len(expected) :].isnan().all()
    assert measures.relation_shift(a, b, 0.2) == pytest.approx(
        slow_shift(a.numpy(), b.numpy(), 0.2)
    )


def test_a_whole_run_against_the_papers_averages():
    job, _ = run("trainer.precision=fp32", keep="all")
    found = analyze(job.folder, temperature=0.1)
    fresh, test, seen = tiny_job(), job.curriculum.test, []
    (x,), y = test.read([torch.arange(len(test))]), test.labels.numpy()
    for index in range(3):
        grow(fresh.method, fresh.curriculum.session(index), seed=0)
        fresh.method.load_state_dict(files.read_tensors(job.folder.weights(index))[0])
        net = fresh.method.net.eval().requires_grad_(False)
        weights = np.concatenate([p.flatten() for p in net.backbone.parameters()])
        seen.append(([s.mean((2, 3)).double().numpy() for s in net(x).stages], weights))
    last, learned_in = found["sessions"][2], [0, 0, 0, 1, 1, 2]
    for name, earlier in (("base", seen[0]), ("previous", seen[1])):
        distance = np.linalg.norm(seen[2][1] - earlier[1])
        cosines = (unit(seen[2][0][-1]) * unit(earlier[0][-1])).sum(1)[y < 3]
        assert last[f"weight_distance_to_{name}"] == pytest.approx(distance, rel=1e-4)
        assert last[f"similarity_to_{name}"] == pytest.approx(cosines.mean(), rel=1e-4)
    for layer in range(3):

        def pairs(session, layer=layer):
            classes = [(c, t) for c, t in enumerate(learned_in) if t <= session]
            return [[seen[s][0][layer][y == c] for s in (t, session)] for c, t in classes]

        shift = np.mean([slow_shift(a, b, 0.1) for a, b in pairs(2)])
        assert last["relation_shift"][layer] == pytest.approx(shift, rel=1e-2)
        similar = {t: np.array([slow_similarities(a, b) for a, b in pairs(t)]) for t in (1, 2)}
        assert last["eigenvector_similarity"][layer] == pytest.approx(similar[2].mean(), abs=1e-2)
        spectrum = (similar[1].mean(0) + similar[2].mean(0)) / 2
        assert found["by_eigenvalue"][layer][:8] == pytest.approx(spectrum[:8], abs=1e-2)


def test_identical_models_give_similarity_1_and_kl_0():
    job, _ = run("method=ucir_frozen", "trainer.precision=fp32", keep="all")
    last = analyze(job.folder, temperature=0.1)["sessions"][-1]
    assert (last["weight_distance_to_base"], last["similarity_to_base"]) == pytest.approx((0, 1))
    assert last["eigenvector_similarity"] == pytest.approx([1] * 3, abs=1e-3)
    assert last["relation_shift"] == pytest.approx([0] * 3, abs=1e-8)


def test_the_command_compares_moved_runs_of_any_architecture(capsys):
    for name in ("foster", "dytox"):
        shutil.move(run(f"method={name}", keep="all")[0].folder.path, name)
    assert main(["analyze", "foster", "dytox"]) == 0
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "similarity to base" in line]
    assert all(-1 <= float(value) <= 1 for value in row.split()[-2:])
    assert len(files.read_json(Path("dytox/analysis.json"))["sessions"]) == 3


def test_it_says_what_to_rerun(capsys):
    assert main(["analyze", str(run()[0].folder.path)]) == 1
    assert "Run its command again with keep=all" in capsys.readouterr().err
    assert main(["analyze", "runs"]) == 1
    assert "Name one inside it" in capsys.readouterr().err


def test_simclr_loss():
    views = torch.randn(7, 4).double()
    e = np.exp(unit(views.numpy()[:6]) @ unit(views.numpy()[:6]).T / 0.5)
    slow = [-np.log(e[i, j] / (e[i].sum() - e[i, i])) for i, j in enumerate([1, 0, 3, 2, 5, 4])]
    assert nt_xent(views, 0.5).item() == pytest.approx(np.mean(slow))
