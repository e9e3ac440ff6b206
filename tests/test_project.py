"""The tree's own rules: which way imports point, and that the docs match the code."""

import ast
import re
import subprocess
import sys
from dataclasses import fields

import pytest

from evnode.parameters import constraint
from evp.launching.parameter_files import NODES, resolved
from evp.tasks import TASKS
from support import ROOT, every_topic

RCLPY_HELPERS = ("links", "rclpy_internals", "ros_graph")
LAYERS = {"evstream": 0, "evnode": 1, "evbridge_ros": 2, "evt_ros": 2, "evlayout_ros": 2, "evp": 3}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    for path in (ROOT / "src" / package).rglob("*.py"):
        imported = set(imports_of(path))
        assert all(LAYERS[other] < LAYERS[package] for other in imported & set(LAYERS) - {package}), path
        assert "rclpy" not in imported or path.stem.endswith("node") or path.stem in RCLPY_HELPERS, path


def test_one_module_holds_rclpys_private_calls():
    private = r"\._state_machine|\._parameter_overrides|\.handle\b|wait_for_ready_callbacks|event_handler|qos_event"
    users = [path.name for path in (ROOT / "src").rglob("*.py") if re.search(private, path.read_text())]
    assert users == ["rclpy_internals.py"]


def test_only_a_task_names_its_topics():
    names = [f'"{topic.name}"' for task in TASKS for topic in task.topics.all]
    for package in ("evstream", "evnode", "evbridge_ros", "evp"):
        for path in (ROOT / "src" / package).rglob("*.py"):
            assert not [name for name in names if name in path.read_text()], path


def test_launches_runs_and_evaluation_go_by_the_table_of_tasks():
    for folder in ("launching", "offline", "evaluation"):
        for path in (ROOT / "src/evp" / folder).glob("*.py"):
            assert not {"evt_ros", "evlayout_ros"} & set(imports_of(path)), path


@pytest.mark.parametrize("node", [task.node for task in TASKS])
def test_every_task_can_be_launched(node):
    assert f'exec="{node}_node"' in (ROOT / "launch/bringup.launch.xml").read_text()
    for other in ("bridge", *(task.node for task in TASKS)):
        starts = str(other == node).lower()
        assert f'<let name="{node}" value="{starts}"/>' in (ROOT / f"launch/{other}.launch.xml").read_text()
    assert f"EVP_{node.upper()}_MODEL" in (ROOT / "launch/check.launch.xml").read_text()
    assert f"install_program({node}_node " in (ROOT / "CMakeLists.txt").read_text()


def test_running_on_a_cpu_imports_neither_torch_nor_ros():
    code = (
        "import sys, evp.commands.run_command, evp.tasks as t; [t.cached_model(task) for task in t.TASKS];"
        "print({'torch', 'rclpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_shipped_models_are_small():
    sizes = [path.stat().st_size for path in (ROOT / "src").rglob("*.evmodel")]
    assert len(sizes) == 2 and sum(sizes) < 25e6


def parameter_row(own):
    default = str(own.default).lower() if isinstance(own.default, bool) else own.default
    notes = [own.metadata["description"]]
    if constraint(own):
        notes.append(f"Takes {constraint(own)}.")
    if own.metadata["live"]:
        notes.append("Live.")
    return f"| `{own.name}` | {f'`{default}`' if default != '' else ''} | {' '.join(notes)} |"


def test_the_reference_lists_every_parameter_topic_and_launch_argument():
    page = (ROOT / "docs/nodes.md").read_text()
    rows = {parameter_row(own) for kind in NODES.values() for own in fields(kind)}
    documented = set(re.findall(r"^\| `.*", page[page.index("## Parameters") :], re.MULTILINE))
    assert documented == rows
    for topic in every_topic():
        assert f"`/{topic.name.lstrip('/')}`" in page
    for name in re.findall(r'<arg name="(\w+)"', (ROOT / "launch/check.launch.xml").read_text()):
        assert f"`{name}`" in page


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_parameter_template_holds_the_defaults_and_every_preset_loads():
    assert resolved(str(ROOT / "config/parameters.yaml")) == resolved("")
    for path in (ROOT / "config/cameras").iterdir():
        assert resolved(path.stem).bridge.source == ("" if path.stem.endswith("_driver") else "camera")
