"""The pinned requirements, environment.yml and the workflows agree with pyproject.toml and with each other."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {
    "requirements.txt": [],
    "requirements-dev.txt": ["train", "dev"],
    "requirements-bench.txt": ["train", "bench"],
}


def pins(file):
    """Those that apply on this machine. A line that names an index or an option does not parse."""
    versions = {}
    for line in (ROOT / file).read_text().splitlines():
        if not line.startswith("#"):
            requirement = Requirement(line)
            [pin] = requirement.specifier
            assert pin.operator == "==" and "+" not in pin.version, line
            if not requirement.marker or requirement.marker.evaluate():
                versions[canonicalize_name(requirement.name)] = pin.version
    return versions


@pytest.mark.parametrize("file", EXTRAS)
def test_the_pins_satisfy_pyproject_and_agree_with_each_other(file):
    versions, everything = pins(file), pins("requirements-dev.txt")
    declared = PROJECT["dependencies"] + [
        line for name in EXTRAS[file] for line in PROJECT["optional-dependencies"][name]
    ]
    for requirement in map(Requirement, declared):
        version = versions.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is not pinned: run `make requirements`"
    assert {name: everything.get(name, version) for name, version in versions.items()} == versions


def test_each_file_holds_only_what_its_readers_need():
    assert ["torch" in pins(file) for file in EXTRAS] == [False, True, True]
    assert ["lm-eval" in pins(file) for file in EXTRAS] == [False, False, True]
    assert not [name for file in EXTRAS for name in pins(file) if name.startswith(("nvidia-", "cuda-"))]


def test_the_conda_environment_installs_the_same_pins():
    *_, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert pip == {"pip": ["-r requirements-dev.txt", "-e ."]}


def test_every_file_asks_for_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert version in SpecifierSet(PROJECT["requires-python"])
    for file in ("README.md", "environment.yml", ".github/workflows/tests.yml"):
        assert set(re.findall(r"(?i)python[ =:](3\.\d+)", (ROOT / file).read_text(encoding="utf-8"))) == {version}, file


def micromamba(*arguments):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    command = ["micromamba", "create", "--yes", "--json", *arguments]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


@pytest.mark.slow
def test_the_conda_environment_solves(tmp_path):
    plan = micromamba("--dry-run", "--prefix", tmp_path / "env", "--file", ROOT / "environment.yml")
    assert {"python", "pip"} <= {package["name"] for package in plan["actions"]["LINK"]}


@pytest.mark.slow
def test_the_workflows_and_shell_scripts_pass_their_linters(tmp_path):
    micromamba("--prefix", tmp_path / "env", "--channel", "conda-forge", "actionlint", "shellcheck")
    tools = tmp_path / "env" / "bin"
    workflows = sorted((ROOT / ".github" / "workflows").glob("*.yml"))
    assert [path.stem for path in workflows] == ["pages", "tests"]
    subprocess.run([tools / "actionlint", "-shellcheck", tools / "shellcheck", *workflows], check=True)
    subprocess.run([tools / "shellcheck", ROOT / ".ci" / "run", ROOT / "scripts" / "local-slurm"], check=True)
