import os

import cv2
import pytest

from evlayout_ros.detection.detector import load_detector
from evp.datasets.demo_scene import demo_bag
from evt_ros.model import load_model

cv2.setNumThreads(1)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_logs"))


@pytest.fixture(scope="session")
def gesture_model():
    return load_model()


@pytest.fixture(scope="session")
def detector():
    return load_detector()


@pytest.fixture(scope="session")
def demo():
    return demo_bag()


@pytest.fixture
def torch():
    module = pytest.importorskip("torch", reason="training needs the 'train' extra")
    module.manual_seed(0)
    module.set_num_threads(1)
    return module
