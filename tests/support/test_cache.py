"""A bad cache costs a compilation and no more, and a stale kernel is never used."""

import collections
import importlib
import sys

import numpy as np
import pytest

from mcmine.support import cache, compiled, executables
from mcmine.support.notices import notify_once
from tests.processes import run_python

pytestmark = pytest.mark.skipif(compiled._IS_PLAIN, reason="plain numba keeps no cache")

DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    notify_once.cache_clear()
    return tmp_path / "cache"


def triple(number):
    return 3 * number


def compiles_with_numba():
    fresh = compiled.kernel(triple)
    assert fresh(2) == 6
    return bool(fresh.stats.cache_misses)


@pytest.fixture(params=["numba", "jax"])
def compiles(request, folder, caplog, monkeypatch):
    """Calls a function as a new process would, and says whether it had to be compiled."""
    monkeypatch.setattr(executables, "_lasting_name", lambda parts: parts[0].__name__)

    def compiles_with_jax():
        assert executables.compiled.__wrapped__(triple)(np.int32(2)) == 6
        return "Compiling a sampler" in caplog.text

    def call():
        caplog.clear()
        notify_once.cache_clear()
        return compiles_with_numba() if request.param == "numba" else compiles_with_jax()

    return call


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_compiled_again_and_replaced(damage, compiles, folder, caplog):
    assert compiles() and not compiles()
    (path,) = folder.glob("*/*")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert compiles() and "damaged" in caplog.text
    assert not compiles() and caplog.text == ""


def test_a_folder_in_a_files_place_costs_a_compilation(compiles, folder, caplog):
    compiles()
    (path,) = folder.glob("*/*")
    path.unlink()
    path.mkdir()
    assert compiles() and "Cannot keep compiled code" in caplog.text
    assert list(folder.glob("*/*")) == [path]


def test_a_file_in_the_folders_place_costs_a_compilation(compiles, folder, caplog):
    folder.touch()
    assert compiles() and "Cannot keep compiled code" in caplog.text


@pytest.mark.slow
def test_a_full_disk_costs_a_compilation_and_leaves_no_file(tmp_path):
    code = """import mcmine as mm
print(mm.Game(mm.Field([[0, 0, 1]]), mm.Rules()).play(mm.Move("open", 0, 0))[1].content)"""
    status, printed, said = run_python("-c", code, file_bytes=100, MCMINE_CACHE=tmp_path)
    assert (status, printed, said.count("File too large")) == (0, "1\n", 1)
    assert list(tmp_path.glob("*/*")) == []


def test_an_unusable_cache_folder_costs_one_notice(tmp_path):
    (tmp_path / "file").touch()
    code = "import mcmine as mm; print(mm.Field([[0, 1]]).contents()[0, 0])"
    status, printed, said = run_python("-c", code, MCMINE_CACHE=tmp_path / "file" / "cache")
    assert (status, printed, said.count("MCMINE_CACHE names another folder")) == (0, "1\n", 1)


LOWER = """
from collections import namedtuple
import numpy as np
from mcmine.support.compiled import inner, portable

LIMIT, TABLE, PAIR = {0}, np.array([0, {0}]), (0, {0})
Point = namedtuple("Point", "x y" if {0} == 1 else "y x")

@inner
def helper():
    return {0}

@inner
def by_default(number={0}):
    return number

@portable
def rule():
    return LIMIT

@inner
def indirect():
    return helper()
"""
UPPER = """
from mcmine.support.compiled import kernel
{}

@kernel
def answer():
    return {}
"""


@pytest.fixture
def answer_with(folder, tmp_path, monkeypatch):
    """Writes a package and imports it afresh: its kernel's answer, and whether it compiled."""
    package = tmp_path / "edited"
    package.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(lower, upper):
        (package / "__init__.py").write_text("from edited.lower import helper as passed_on")
        (package / "lower.py").write_text(lower)
        (package / "upper.py").write_text(upper)
        importlib.invalidate_caches()
        try:
            answer = importlib.import_module("edited.upper").answer
            return answer(), bool(answer.stats.cache_misses)
        finally:
            for name in ("edited", "edited.lower", "edited.upper"):
                sys.modules.pop(name, None)

    return load


@pytest.mark.parametrize(
    ("statement", "expression"),
    [
        ("from edited.lower import helper", "helper()"),
        ("from edited import lower", "lower.helper()"),
        ("from edited import passed_on", "passed_on()"),
        ("import edited.lower", "edited.lower.LIMIT"),
        ("import edited.lower as other", "other.TABLE[1]"),
        ("from . import lower", "lower.indirect()"),
        ("from .lower import rule", "rule()"),
        ("from .lower import *", "PAIR[1]"),
        ("if True:\n    from edited.lower import LIMIT", "2 * LIMIT // 2"),
        ("from edited.lower import Point", "Point(1, 2).x"),
        ("from edited.lower import LIMIT", "(lambda: LIMIT)()"),
        ("import importlib\nlower = importlib.import_module('edited.lower')", "lower.by_default()"),
    ],
)
def test_an_edit_is_seen_through_any_form_of_import(statement, expression, answer_with):
    upper = UPPER.format(statement, expression)
    assert answer_with(LOWER.format(1), upper) == (1, True)
    assert answer_with(LOWER.format(2), upper) == (2, True)
    assert answer_with(LOWER.format(1) + "UNUSED = 5  # and a comment", upper) == (1, False)


def test_a_named_tuple_with_its_fields_reordered_gets_code_of_its_own(folder):
    def first(point):
        return point.x

    for fields, expected in ("x y", 1), ("y x", 2):
        point = collections.namedtuple("Point", fields)(1, 2)
        assert compiled.kernel(first)(point) == expected


@pytest.mark.slow
def test_every_kernels_digest_is_the_same_in_another_process():
    code = """import importlib, pkgutil, mcmine
from numba.extending import is_jitted
from mcmine.support.digests import kernel_digest
for module in pkgutil.walk_packages(mcmine.__path__, "mcmine."):
    if "support.compiled import" in open(importlib.util.find_spec(module.name).origin).read():
        found = vars(importlib.import_module(module.name)).values()
        print(*(kernel_digest(each) for each in found if is_jitted(each)))"""
    first, second = (run_python("-c", code, PYTHONHASHSEED=seed) for seed in (1, 2))
    assert first == second and len(first[1].split()) > 100


SELF_PLAY = """from mcmine.decision.value.function import load_weights
from mcmine.training.recipe import Stage
from mcmine.training.rounds import play_for_targets
print(play_for_targets(load_weights(), "points", 0, Stage(), range(20))["share"].tolist())"""


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.timeout(600)
def test_kernels_give_the_same_bits_when_they_are_compiled_as_when_they_are_loaded(tmp_path):
    first, second = (run_python("-c", SELF_PLAY, MCMINE_CACHE=tmp_path) for _ in range(2))
    assert ("Compiling" in first[2], "Compiling" in second[2]) == (True, False)
    assert first[:2] == second[:2] == (0, first[1])
