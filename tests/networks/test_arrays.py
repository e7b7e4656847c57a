import base64
import gc
import json

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.variables import ArrayVariable
from nkdna_kg.runtime import arrays
from tests.networks.models import onnx_model
from tests.support import nkdna, write_csv

COLOURS = ["red", "green", "blue"]


def mean_over(axes, shape, result):
    node = helper.make_node("ReduceMean", ["x"], ["y"], axes=axes, keepdims=0)
    return onnx_model([node], {"x": ["n", *shape]}, {"y": ["n", *result]})


STRONGEST_COLOUR = mean_over([2, 3], [3, 4, 4], [3])


@pytest.fixture(scope="module")
def nets(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("nets"))
    kb.adopt("colour", STRONGEST_COLOUR, labels=COLOURS, pixels=1)
    kb.adopt("channel", mean_over([1], ["steps", 2], [2]), labels=["left", "right"])
    kb.adopt("levels", mean_over([2], ["steps", 2], ["steps"]))
    return kb


@pytest.fixture
def images(tmp_path):
    for colour, suffix in zip(COLOURS, ("png", "jpg", "bmp"), strict=True):
        Image.new("RGB", (9, 6), colour).save(tmp_path / f"{colour}.{suffix}")
    return tmp_path


def test_every_form_of_an_image_gives_the_same(nets, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(4, 4, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "one.png")
    ready = pixels.transpose(2, 0, 1) / 255
    np.save(tmp_path / "one.npy", ready)
    forms = [path, str(path), path.read_bytes(), Image.open(path), pixels, ready, ready[None]]
    forms += [ready.tolist(), json.dumps(ready.tolist()), tmp_path / "one.npy", {"image": path}]
    for form in forms:
        np.testing.assert_allclose(nets["colour"].outputs(form)["y"], ready.mean((1, 2)), 1e-6)


def test_statistics_are_applied_to_pixels(empty, images):
    domain = empty.adopt("colour", STRONGEST_COLOUR, mean=[0.5, 0.25, 0], std=0.5)
    assert domain.outputs(images / "red.png")["y"].tolist() == [1, -0.5, 0]


def test_unknown_scaling_is_refused_where_it_matters(empty, images):
    domain = empty.adopt("colour", STRONGEST_COLOUR, labels=COLOURS)
    assert domain.decide(images / "red.png").value == "red"
    with pytest.raises(InputError, match="--pixels 1 or 255, and any --mean and --std"):
        domain.decide(Image.new("RGB", (4, 4), (130, 128, 128)))


def test_images_from_the_command_line(nets, images):
    (images / "broken.png").write_bytes(b"no image")
    done = nkdna(nets, "decide", "colour", images, "--format", "json")
    assert [row["decision"] for row in json.loads(done.stdout)] == ["blue", None, "green", "red"]
    assert done.returncode == 2
    assert "broken.png: image: it is no image" in done.stderr
    done = nkdna(nets, "decide", "colour", images / "red.png", images / "blue.bmp", "--why")
    assert [line.split()[2] for line in done.stdout.splitlines()] == ["red", "blue"]


def test_a_table_names_images_beside_it(nets, images):
    table = write_csv(images / "list.csv", [{"image": "red.png", "n": 1}, {"image": "", "n": 2}])
    decisions = nets["colour"].decide_all(table)
    assert decisions.values == ["red", None]
    assert "line 3: the network needs a value of image" in decisions.errors[1]


def test_labelled_images_score_the_network(empty, images):
    files = [images / "red.png", images / "green.jpg", images / "blue.bmp"]
    truth = ["red", "green", "red"]
    domain = empty.adopt("c", STRONGEST_COLOUR, data=files, target=truth, labels=COLOURS, pixels=1)
    assert domain.scores["accuracy"].value == pytest.approx(2 / 3)


def test_sequences_of_any_length_fail_alone(nets):
    decisions = nets["channel"].decide_all([[[0, 1]], [[5, 0], [0, 1], [0, 1]], [[1, 2, 3]]])
    assert decisions.values == ["right", "left", None]
    assert "takes an array of any x 2, not 1 x 3" in decisions.errors[2]


def test_an_outcome_can_be_a_sequence(nets):
    assert nets["levels"].decide([[0, 1], [2, 4]]).value == [0.5, 3]
    done = nkdna(nets, "decide", "levels", "x=[[0, 1], [2, 4]]", "--format", "json")
    assert json.loads(done.stdout)[0]["decision"] == [0.5, 3]


def decided(kb, domain, value):
    name = kb[domain].knowledge.inputs[0].name
    query = f'SELECT (nk:decide("{domain}", nk:case("{name}", {value})) AS ?d) {{}}'
    return next(iter(kb.query(query)))["d"]


def test_arrays_in_sparql(nets, images):
    encoded = base64.b64encode((images / "blue.bmp").read_bytes()).decode()
    assert decided(nets, "colour", f'"{encoded}"^^xsd:base64Binary') == "blue"
    assert decided(nets, "colour", json.dumps(str(images / "red.png"))) == "red"
    assert json.loads(decided(nets, "levels", '"[[0, 1], [2, 4]]"')) == [0.5, 3]
    values = " ".join(f'"{[[n % 2, 0.5]] * (n + 1)}"' for n in range(50))
    call = 'nk:decide("channel", nk:case("x", ?x))'
    query = f"SELECT ?d {{ VALUES ?x {{ {values} }} BIND({call} AS ?d) }}"
    assert sorted(row["d"] for row in nets.query(query)) == ["left"] * 25 + ["right"] * 25
    with pytest.raises(InputError, match="any x 2"):
        decided(nets, "channel", '"[1, 2, 3]"')


def test_a_server_reads_no_file_for_a_case(nets, images):
    with arrays.without_files(), pytest.raises(InputError, match="a server reads no files"):
        nets["colour"].decide(str(images / "red.png"))


def test_an_array_file_is_never_unpickled(nets, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    with pytest.raises(InputError, match="allow_pickle"):
        nets["channel"].decide(tmp_path / "objects.npy")


def test_arrays_are_let_go_with_their_cases(nets):
    gc.collect()
    before = len(arrays._HELD)
    nets["channel"].decide_all([[[0, 1]], {"x": [[1, 0]]}])
    assert len(arrays._HELD) == before


def test_an_array_is_in_no_rule_and_no_row(nets):
    with pytest.raises(InputError, match="x is an array"):
        nets["channel"].similarity([[0, 1]], [[0, 1]])
    with pytest.raises(InputError, match="x is an array"):
        nets.add_rules("channel", "IF x > 3 THEN left")
    with pytest.raises(InputError, match="x is an array"):
        nets.record("channel", {"x": [1], "class": ["left"]})
    with pytest.raises(InputError, match="x is an array"):
        nets["channel"].remember({"x": [[0, 1]]}, "left")


@pytest.mark.parametrize(
    ("kind", "suffix"), [("<u2", "png"), ("<u2", "pgm"), (">u2", "tif"), ("f", "tif"), ("i", "tif")]
)
def test_deep_pixels_are_scaled_if_their_range_is_known(tmp_path, kind, suffix):
    variable = ArrayVariable("image", shape=(1, 1, 1), image="channels first")
    Image.fromarray(np.full((1, 1), 200 * 257, kind)).save(path := tmp_path / f"deep.{suffix}")
    if "u" in kind:
        assert arrays.read_array(variable, path).values.item() == 200
    else:
        with pytest.raises(InputError, match="do not say what is white"):
            arrays.read_array(variable, path)


def test_an_image_without_pixels_is_refused(nets):
    with pytest.raises(InputError, match="no pixels"):
        nets["colour"].decide(Image.new("RGB", (0, 4)))
