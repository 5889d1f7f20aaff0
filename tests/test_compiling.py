"""trainer.compile, without the minutes that real kernels take. tests/gpu builds those."""

import pytest
import torch

from cil.errors import UserError
from cil.nets import compiling
from tests.helpers import assert_same_bits, run, saved_state, tiny_job


@pytest.fixture
def use_backend(monkeypatch):
    def use(backend):
        forward = torch.compile(compiling.plainly, backend=backend, dynamic=False, fullgraph=True)
        monkeypatch.setattr(compiling, "_compiled", lambda: forward)

    yield use
    torch.compiler.reset()


@pytest.mark.parametrize("method", ["ucir", "der"])
def test_all_sessions_share_one_graph_that_trains_and_one_that_is_frozen(method, use_backend):
    graphs = []
    use_backend(lambda graph, _: graphs.append(graph) or graph.forward)
    plain, _ = run(f"method={method}", out="plain")
    assert not graphs
    compiled, results = run(f"method={method}", "trainer.compile=true")
    assert len(graphs) == 2 and results["environment"]["compiled"]
    assert_same_bits(saved_state(compiled), saved_state(plain))


def test_a_failure_to_compile_names_the_way_out_and_that_way_works(use_backend):
    def broken(*_):
        raise OSError("no C compiler")

    use_backend(broken)
    with pytest.raises(UserError, match=r"Leave out trainer\.compile"):
        run("trainer.compile=true")
    job, results = run()
    assert results["finished"] and job.folder.path == tiny_job("trainer.compile=true").folder.path


def test_a_config_from_before_the_setting_keeps_its_folder():
    before = {"accelerator": "cpu", "precision": "auto", "devices": 1, "num_nodes": 1}
    assert tiny_job(trainer=before).folder.path == tiny_job().folder.path
