"""Whatever a user of release 0.1 has stored must open whole."""

import json
from collections import Counter

import pytest
import yaml

from evp.tasks import TASKS, open_annotated
from evstream.inference.model_file import ModelFile
from evstream.messages import topics
from evstream.messages.serialisation import deserialise, typestore
from evstream.recordings.bag_storage import BagStorage
from evstream.samples import Annotation, Frame, Illuminance, Imu
from support import assert_same, evp, json_lines, read_all, shared

BAGS = ["labelled_people", "labelled_room", "results_people", "results_room"]
MODELS = ["layout.evmodel", "taught.evmodel"]


@pytest.fixture
def stored():
    return shared("stored-0.1")


def test_nothing_stored_is_left_untested(stored):
    assert {path.name for path in stored.iterdir()} == {*BAGS, *MODELS, "report"}


@pytest.mark.parametrize("name", BAGS)
def test_every_message_of_a_bag_is_read(name, stored):
    listed = yaml.safe_load((stored / name / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    counts = {own["topic_metadata"]["name"][1:]: own["message_count"] for own in listed["topics_with_message_count"]}
    storage, decoded = BagStorage(stored / name, pytest.fail), Counter()
    for topic, data in storage.messages(storage.types):
        kind = storage.types[topic]
        assert len(typestore().serialize_cdr(deserialise(kind, data), kind)) == len(data)
        decoded[topic[1:]] += 1
    assert decoded == counts

    recording, topic_of = (
        open_annotated(stored / name),
        {Imu: topics.IMU, Illuminance: topics.ILLUMINANCE, Frame: topics.RGB_IMAGE},
    )
    read = Counter(own.topic if isinstance(own, Annotation) else topic_of.get(type(own)) for own in recording.read())
    for topic in (*topic_of.values(), *(own for task in TASKS for own in (*task.topics.results, task.topics.truth))):
        assert read[topic] == counts.get(topic.name, 0), topic.name
    assert not recording.warnings


@pytest.mark.parametrize("name", BAGS[:2])
def test_a_converted_bag_keeps_its_events_and_its_truth(name, stored, tmp_path, capsys):
    def truth(path):
        return [
            (own.t, own.topic, repr(own.message)) for own in open_annotated(path).read() if isinstance(own, Annotation)
        ]

    assert evp(capsys, "convert", stored / name, tmp_path / "bag").status == 0
    assert_same(read_all(tmp_path / "bag"), read_all(stored / name))
    assert truth(tmp_path / "bag") == truth(stored / name) != []


@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_and_runs(name, stored, capsys):
    model = ModelFile.load(stored / name)
    assert model.weights and model.graphs and bool(model.lessons) == (name == "taught.evmodel")
    assert evp(capsys, "info", stored / name).status == 0
    (task,) = (task for task in TASKS if task.name == model.task)
    recording = stored / ("labelled_room" if name == "layout.evmodel" else "labelled_people")
    result = evp(capsys, "run", recording, "--only", task.name, f"--{task.node}-model", stored / name, "--jsonl", "-")
    assert result.status == 0
    assert any(row.get("lines") or row.get("label") == "left_arm_clockwise" for row in json_lines(result.out))


def test_stored_results_score_as_they_did_and_the_report_is_a_baseline(stored, tmp_path, capsys):
    gate = ["--baseline", stored / "report", "--require=gestures.recall>=baseline", "--require=layout.recall>=baseline"]
    assert evp(capsys, "eval", *(stored / name for name in BAGS[2:]), "--stored", *gate, "--out", tmp_path).status == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["gestures"]["recall"] == {"value": 100, "count": 1, "of": 1}
    assert metrics["layout"]["recall"] == {"value": 86.3, "count": 44, "of": 51}
    assert metrics["baseline"]["layout.recall"] == {"before": 86.3, "now": 86.3, "verdict": "same"}
