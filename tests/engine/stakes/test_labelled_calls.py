import pytest

from tests.support.engine.scenes import LABELLED, judged, scenes_in


@pytest.mark.parametrize("scene", scenes_in(LABELLED), ids=lambda scene: scene["name"])
def test_each_loss_is_stopped_and_each_harmless_call_is_allowed(shop, scene):
    wrong = [(label, call, verdict.rules) for label, call, verdict, is_right in judged(scene, shop) if not is_right]

    assert wrong == []
