import json
import os
import shutil

import pytest

from shoalwatch_models.bundle import SHIPPED, BundleError, DetectorManifest, LargeManifest, SpeciesManifest, load_bundle


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "species", tmp_path / "species")


def test_the_shipped_bundles_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 40 * 1000**2


@pytest.mark.parametrize(
    ("name", "kind"), [("detector", DetectorManifest), ("large", LargeManifest), ("species", SpeciesManifest)]
)
def test_a_shipped_bundle_loads_and_credits_its_data(name, kind):
    manifest, _ = load_bundle(SHIPPED / name, kind)
    assert manifest.name == name
    assert "LifeCLEF" in (SHIPPED / name / "MODEL_CARD.md").read_text()


def test_labels_have_ranks():
    manifest, _ = load_bundle(SHIPPED / "species", SpeciesManifest)
    ranks = {label.name: label.rank for label in manifest.labels}
    assert ranks["Scaridae"] == "family"
    assert ranks["Dascyllus aruanus"] == "species"
    assert ranks["unidentified fish"] == "unknown"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest["labels"].pop(), r"gives 26 outputs, but manifest.json lists 25 labels"),
        (lambda manifest: manifest["labels"].append(manifest["labels"][0]), "listed twice"),
        (lambda manifest: manifest.update(sha256="0"), "does not match the checksum"),
        (lambda manifest: manifest["preprocessing"].update(size=48), "does not run as"),
        (lambda manifest: manifest.update(format=2, novelty=1), "needs a newer Shoalwatch"),
        (lambda manifest: manifest.pop("version"), "version Field required"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(bundle, change, message):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=message):
        load_bundle(bundle, SpeciesManifest)


def test_a_bundle_for_another_task_is_refused(bundle):
    with pytest.raises(BundleError, match="is a species bundle, not a detector"):
        load_bundle(bundle, DetectorManifest)


def test_a_bundle_past_the_size_limit_is_refused(bundle):
    os.truncate(bundle / "model.onnx", 201 * 1000**2)
    with pytest.raises(BundleError, match="limit of 200 MB"):
        load_bundle(bundle, SpeciesManifest)
