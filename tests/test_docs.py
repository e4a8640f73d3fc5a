"""The examples in the manual and in docstrings run, and every public name is documented."""

import doctest
import inspect
import pkgutil
import re
import subprocess
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import discrim
from discrim.compat import RUnavailableError

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(discrim.__path__, "discrim.")
    if not module.name.endswith("__main__")
]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::discrim.errors.DiscrimWarning")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, scratch):
    names = {"__name__": "example"}
    for example in examples(page):
        try:
            exec(compile(example, page.name, "exec"), names)
        except RUnavailableError as error:
            pytest.skip(str(error))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "vignettes/README.md"], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize(
    "name", [name for name in MODULES if ">>> " in inspect.getsource(import_module(name))]
)
def test_docstring_examples(name, scratch):
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, attempted = doctest.testmod(import_module(name), optionflags=flags)
    assert (failed, attempted > 0) == (0, True)


def test_public_names_have_docstrings():
    undocumented = []
    for name in MODULES:
        for label, value in vars(import_module(name)).items():
            if label.startswith("_") or getattr(value, "__module__", None) != name:
                continue
            members = vars(value) if inspect.isclass(value) else {}
            for member, thing in {"": value, **members}.items():
                has_code = inspect.isfunction(thing) or isinstance(
                    thing, property | cached_property
                )
                documented = inspect.getdoc(getattr(value, member, value))
                if has_code and not member.startswith("_") and not documented:
                    undocumented.append(f"{name}.{label}.{member}")
    assert undocumented == []


def test_a_printed_linear_fit_loads_no_heavy_library():
    script = """
import sys, discrim
iris = discrim.data.load("iris")
for method in ("lda", "qda", "logit"):
    str(discrim.discriminate("Species ~ Sepal.Length", iris, method))
heavy = "numba sklearn statsmodels matplotlib patsy scipy.stats scipy.optimize dask joblib pyuca"
print([name for name in heavy.split() if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
