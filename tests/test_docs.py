"""The manual's Python blocks run, page by page, and its three tutorials work as typed."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FIRST_PAGES = {  # and some of what each must print
    "getting-started.md": ["On 60 new subjects", "5 samples: ", "External validation"],
    "first-plugin.md": ["2 passed", "rise = 0.01", "restless(rise=0.02)"],
    "first-study.md": ["'elitism' finds better scores", "Prediction: The evidence names no winner"],
}
# So that nothing is downloaded, and the environment of the tests stays as it is.
INSTALL = "python -m pip install --no-deps --no-build-isolation --no-index --target $SITE"


def blocks(name):
    """(the file to save it as, language, text)"""
    return BLOCK.findall(PAGES[name].read_text("utf-8"))


def python_in(name):
    return "\n".join(text for _, language, text in blocks(name) if language == "python")


@pytest.mark.parametrize(
    "name", [page for page in PAGES if python_in(page) and page not in FIRST_PAGES]
)
def test_the_python_blocks_of_a_page_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "page.py").write_text(python_in(name), "utf-8")
    runpy.run_path(str(script), run_name="__main__")  # a failing block raises


@pytest.mark.parametrize("name", FIRST_PAGES)
def test_a_first_page_works_as_typed(name, tmp_path):
    script, session = [], ""
    for file, language, text in blocks(name):
        if file:
            script.append(f"cat > {file} <<'END'\n{text}END")
        elif language == "python":
            script.append(f"python <<'END'\n{session}{text}END")
            session = "import evoprot\n"
        else:
            script += re.findall(r"^\$ (.*)", text.replace("pip install -e", INSTALL), re.MULTILINE)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SITE": (site := str(tmp_path / ".site")),
        "PYTHONPATH": os.pathsep.join([site, *filter(None, [os.getenv("PYTHONPATH")])]),
    }
    command = ["bash", "-ec", "\n".join(script)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning:" not in done.stderr
    for text in FIRST_PAGES[name]:
        assert text in done.stdout
