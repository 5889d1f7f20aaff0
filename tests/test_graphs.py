"""What a CUDA graph needs of a step, as far as a CPU can tell. tests/gpu has the rest."""

import pytest
from torch.utils._python_dispatch import TorchDispatchMode

from cil.graphs import is_replayable
from cil.methods.ucir import UCIR
from cil.regularizers.rfc import RFC
from tests.helpers import ALL_REGULARIZERS, METHODS, method_in_session

WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "_linalg_eigh"}


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.names.add(operation.overloadpacket.__name__)
        return operation(*args, **kwargs or {})


def attributes(method):
    return {
        (path, name): value
        for path, module in method.named_modules()
        for name, value in (vars(module) | module._buffers).items()
    }


@pytest.mark.parametrize("name", METHODS)
def test_a_step_reads_no_value_and_changes_state_only_in_place(name, monkeypatch):
    # On a CPU alone, one_hot reads its labels to check them.
    monkeypatch.setattr("torch.nn.functional.one_hot", lambda y, n: y[:, None] == y.new_ones(n))
    method = method_in_session(1, f"method={name}", ALL_REGULARIZERS, "reg.rfc.sessions=all")
    batch = next(iter(method.loader(method.session.samples, replay=method.available())))
    for regularizer in method.active_regularizers().values():
        regularizer.begin(method.session.labels[method.phase.samples()], len(batch.y))
    before = attributes(method)
    with Operations() as seen:
        method.training_step(batch)["loss"].backward()
    assert "mm" in seen.names and not seen.names & WAITING
    assert [key for key, now in attributes(method).items() if now is not before.get(key)] == []


def test_classes_from_outside_are_replayed_only_if_each_says_so():
    method = method_in_session(0, "method=ucir", "reg=rfc")
    assert is_replayable(method)
    for part, parent in ((method, UCIR), (method.regularizers["rfc"], RFC)):
        part.__class__ = type("Own", (parent,), {})
        assert not is_replayable(method)
        type(part).replayable = True
        assert is_replayable(method)


def test_timms_models_are_not_replayed():
    assert not is_replayable(method_in_session(0, "method=icarl_vit", "backbone=pvtv2"))
