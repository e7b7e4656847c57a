import numpy as np
import pytest

from tests.networks.models import assert_travels, layer_kinds


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        import keras
    keras.utils.set_random_seed(0)
    return keras


@pytest.mark.parametrize(
    ("shape", "layers_of", "kind"),
    [
        (
            (300,),
            lambda k: [k.Normalization(mean=3, variance=4), k.Dense(4, "relu"), k.Dropout(0.5)],
            "dense",
        ),
        ((8, 8, 1), lambda k: [k.Conv2D(2, 3), k.MaxPooling2D(), k.Flatten()], "convolutional"),
        ((None, 3), lambda k: [k.LSTM(4)], "recurrent"),
        (
            (None, 3),
            lambda k: [k.Bidirectional(k.GRU(4, return_sequences=True)), k.SimpleRNN(3)],
            "recurrent",
        ),
    ],
)
def test_a_keras_model_answers_as_it_did(keras, empty, tmp_path, shape, layers_of, kind):
    layers = keras.Input(shape), *layers_of(keras.layers), keras.layers.Dense(3, "softmax")
    model = keras.Sequential(layers)
    domain = empty.adopt("net", model)
    for length in (2, 13):
        batch = np.random.default_rng(0).normal(size=[2, *(size or length for size in shape)])
        wanted = model.predict_on_batch(batch).max(axis=1)
        np.testing.assert_allclose(domain.decide_all(batch).confidences, wanted, atol=1e-5)
    assert domain.knowledge.network.framework == "Keras"
    assert kind in layer_kinds(empty, "net")
    assert_travels(empty, "net", batch[0], tmp_path)
