from contextlib import closing

import yaml

from evstream.recordings.bag_writer import SensorBagWriter
from support import VGA


def test_humble_can_read_our_bags_metadata(tmp_path):
    """Its reader takes the QoS as text, which holds YAML with rmw's numbers for the policies."""
    with closing(SensorBagWriter(tmp_path / "bag", VGA, 0)):
        pass
    metadata = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    (qos,) = yaml.safe_load(metadata["topics_with_message_count"][0]["topic_metadata"]["offered_qos_profiles"])
    assert [qos[name] for name in ("history", "reliability", "durability", "liveliness")] == [1, 1, 1, 1]
