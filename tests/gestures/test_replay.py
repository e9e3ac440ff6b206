import numpy as np
import pytest

from evt_ros.labels import LABELS
from evt_ros.network.shape import EACH_WRIST, LANDMARKS, POSE_SIZE
from evt_ros.tokens.crops import NEAR, WIDE, crop_edges

pytestmark = pytest.mark.usefixtures("torch")


def test_the_store_forgets_the_oldest_tracks_and_favours_hard_ones(torch):
    from evt_ros.training.replay import ReplayStore

    torch.manual_seed(0)
    store = ReplayStore(10)
    for first in (0, 6):
        fresh = store.add({"number": torch.arange(first, first + 6)}, torch.tensor([0, 3]))
    sequences = store.sequences(fresh, 4)
    assert sequences["number"].tolist() == [[6, 7, 8, 9], [9, 10, 11, 2]]
    assert sequences["is_first_track"][0].tolist() == [True, True, True, False]
    store.rate(fresh, torch.tensor([0.0, 9.0]))
    drawn = store.sequences(store.drawn(2000), 1)["number"].flatten().bincount()
    assert drawn.nonzero().flatten().tolist() == [3, 6, 9] and 4 < drawn[9] / drawn[6] < 7


def test_landmarks_and_labels_follow_the_varied_crops(torch):
    from evt_ros.training.augmentation import augmented

    torch.manual_seed(0)
    count, wrist = 64, (1.2, -0.6)
    crops, poses = torch.zeros(count, 1, 48, 48, 6, dtype=torch.uint8), torch.zeros(count, 1, POSE_SIZE)
    for view, channel in ((NEAR, 0), (WIDE, 4)):
        column, row = np.searchsorted(crop_edges(48, view), wrist) - 1
        crops[:, :, column - 1 : column + 2, row - 1 : row + 2, channel] = 200
    poses[..., LANDMARKS], poses[..., EACH_WRIST.start] = torch.tensor([0, 0, *wrist, 0, 0]), 1
    labels = torch.full((count, 1), LABELS.index("left_hand_wave"))
    batch = {"crops": crops, "poses": poses, "labels": labels, "weights": labels * 0 + 1.0}
    varied = augmented(batch | {"contexts": torch.zeros(count, 1, 6)})
    names = [LABELS[label] for label in varied["labels"][:, 0]]
    assert set(names) == {"left_hand_wave", "right_hand_wave"}
    for name, crop, pose in zip(names, varied["crops"][:, 0].numpy(), varied["poses"][:, 0].numpy(), strict=True):
        side = name.startswith("right")
        assert pose[EACH_WRIST].reshape(2, -1)[int(side), 0] == 1
        for view, channel in ((NEAR, 0), (WIDE, 4)):
            column, row = np.searchsorted(crop_edges(48, view), pose[LANDMARKS].reshape(3, 2)[1 + side]) - 1
            assert crop[column - 1 : column + 2, row - 1 : row + 2, channel].max() > 5
