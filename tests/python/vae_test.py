import csv
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polyad import PolyadWarning, Vae

pytestmark = pytest.mark.filterwarnings("ignore:.*may be wrong")

MISSING = {"shape": "ring", "colour": "orange"}
SMALL = {"epochs": 3, "width": 4, "latent": 6}


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes")
    program("data", "shapes", "--count", 1200, "--size", 12, "--out", path)
    return path


@pytest.fixture(scope="module")
def pictures(folder):
    return np.load(folder / "images.npy")


@pytest.fixture(scope="module")
def labels(folder):
    with open(folder / "labels.csv") as file:
        return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}


@pytest.fixture(scope="module")
def model(folder, pictures, labels):
    return Vae.train(pictures, labels, hold_out=MISSING, path=folder / "model", **SMALL)


def assert_alike(first, second):
    """The program multiplies with OpenBLAS, which rounds differently."""
    assert first.shape == second.shape
    assert np.abs(first.astype(int) - second).max() <= 1


def test_training_is_that_of_the_program(program, folder, model):
    settings = [f"--{name}={value}" for name, value in SMALL.items()]
    settings += ["--hold-out", "shape=ring,colour=orange", "--no-previews"]
    program("vae", "train", folder / "images.npy", *settings, "--out", folder / "theirs")
    theirs = Vae.load(folder / "theirs")
    assert theirs.attributes == model.attributes
    difference = theirs.sample(MISSING, 20, seed=1).astype(int) - model.sample(MISSING, 20, seed=1)
    assert np.abs(difference).mean() < 1


def test_it_draws_and_encodes_as_the_program_does(program, folder, model, pictures, labels):
    def theirs(command, *words):
        program("vae", command, folder / "model", *words, "--out", folder / "out.npy")
        return np.load(folder / "out.npy")

    wanted = "shape=ring,colour=orange,size=large"
    drawn = theirs("sample", "--set", wanted, "--count", 300, "--seed", 5)
    assert_alike(model.sample(wanted, 300, seed=5), drawn)
    changed = theirs("transfer", folder / "images.npy", "--set", "colour=green", "--count", 1200)
    assert_alike(model.transfer(pictures, {"colour": "green"}, labels), changed)
    assert_allclose(
        model.embed(pictures, labels), theirs("embed", folder / "images.npy"), atol=1e-4
    )


def test_fill_draws_what_is_missing(model):
    missing = [each.values for each in model.combinations() if each.pictures == 0]
    assert len(missing) == len(model.attributes["size"])
    drawn, labels = model.fill(4, seed=2)
    assert labels == {name: [each[name] for each in missing for _ in range(4)] for name in labels}
    assert_array_equal(drawn[:4], model.sample(missing[0], 4, seed=2))

    seen = [each.pictures for each in model.combinations() if each.values["shape"] == "ring"]
    topped = model.fill(up_to=max(seen), only="shape=ring")
    assert len(topped.pictures) == max(seen) * len(seen) - sum(seen)
    assert model.fill(min_trust=1.1).pictures.shape == (0, 12, 12, 3)


def test_other_forms_of_pictures_and_labels_give_the_same(model, pictures, labels):
    few, known = pictures[:50], {name: cells[:50] for name, cells in labels.items()}
    codes = model.embed(few, known)
    for other in (few / 255, few.astype(np.int64), few.astype("f4"), np.asfortranarray(few)):
        assert_array_equal(model.embed(other, known), codes)
    records = np.rec.fromarrays(list(known.values()), names=list(known))
    assert_array_equal(model.embed(few, records), codes)
    assert model.embed(few.repeat(2, 1).repeat(2, 2)).shape == codes.shape

    inferred = model.label(few, {"shape": [None, *known["shape"][1:]], "file": range(50)})
    assert inferred["shape"][1:] == known["shape"][1:]
    assert set(inferred["colour"]) <= set(known["colour"])


def test_labels_stay_text(pictures):
    odd = {"a=b": ["x,y=z", "<=50"] * 20, "größe": [1.0, 1, 2, np.float32(2)] * 10}
    model = Vae.train(pictures[:40], odd, epochs=1, width=2, latent=2, size=8)
    assert model.attributes == {"a=b": ("<=50", "x,y=z"), "größe": ("1", "2")}
    assert model.picture_shape == (8, 8, 3)
    missing = model.fill(1, up_to=11, only={"a=b": "x,y=z", "größe": 2.0})
    assert missing.labels == {"a=b": ["x,y=z"], "größe": ["2"]}


def test_an_undetermined_combination_warns(pictures):
    model = Vae.train(pictures[:40], {"a": [0, 1] * 20, "b": [0, 1] * 20}, epochs=1, width=2)
    with pytest.warns(PolyadWarning, match="a=0,b=1 may be wrong"):
        model.sample({"a": 0})
    with pytest.warns(PolyadWarning, match="a=1,b=0 may be wrong"):
        model.transfer(pictures[:1], {"a": 1}, {"a": [0], "b": [0]})


def test_a_model_survives_pickle_and_saving(model, folder):
    model.save(folder / "again")
    assert (folder / "again").read_bytes() == (folder / "model").read_bytes()
    assert_array_equal(pickle.loads(pickle.dumps(model)).sample(seed=3), model.sample(seed=3))
    assert not np.array_equal(model.sample(count=9), model.sample(count=9))


def test_bad_input_is_named(model, pictures, labels):
    for call, words in [
        (lambda: model.sample({"colour": "oragne"}), "did you mean 'orange'"),
        (lambda: model.sample({"color": "green"}), "did you mean 'colour'"),
        (lambda: model.sample(count=-1), "count"),
        (lambda: model.embed(pictures[0]), "one picture"),
        (lambda: model.embed(pictures.transpose(0, 3, 1, 2)), "channels"),
        (lambda: model.embed(pictures / 127.5 - 1), "floats from 0 to 1"),
        (lambda: model.embed(pictures[:5], labels), "each of the 5 pictures"),
        (lambda: model.embed(pictures[:1], {"weight": [1]}), "the model's attributes are"),
        (lambda: Vae.train(pictures, labels, attributes=["weight"]), "lack the columns"),
        (lambda: Vae.train(pictures, labels, effort="huge"), "effort"),
        (lambda: Vae.train(pictures, {"id": range(1200)}), "choose some with `attributes`"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    with pytest.raises(TypeError, match="a dict such as"):
        Vae.train(pictures, [1, 2])
    with pytest.raises(TypeError, match="a combination is a dict"):
        model.sample(16)


def test_training_does_not_replace_other_files(folder, pictures, labels):
    with pytest.raises(ValueError, match="is not a VAE"):
        Vae.train(pictures, labels, path=folder / "images.npy", **SMALL)
    assert_array_equal(np.load(folder / "images.npy"), pictures)
