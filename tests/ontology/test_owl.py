"""The ontology and a domain's triples are OWL 2 DL for the OWL API, and consistent for HermiT."""

import io
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pytest
from pyoxigraph import RdfFormat, Triple, serialize

from nkdna_kg.model.conditions import AllOf, Comparison
from nkdna_kg.model.rules import Rule
from nkdna_kg.rdf.codec import encode
from nkdna_kg.rdf.resources import ontology
from nkdna_kg.rdf.vocabulary import DOMAINS, term
from tests.ontology.graphs import ntriples
from tests.ontology.sample import PRICE, sample_triples, turtle

JARS = Path("/usr/share/java")
OWL_API = (
    "owlapi-api", "owlapi-apibinding", "owlapi-impl", "owlapi-parsers", "owlapi-oboformat",
    "owlapi-rio", "owlapi-tools", "atinject-jsr330-api", "caffeine", "commons-io",
    "commons-rdf-api", "guava", "hppcrt", "jsr305", "slf4j-api", "slf4j-nop", "xz",
)  # fmt: skip

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
needs_owl_api = pytest.mark.skipif(
    not (shutil.which("javac") and (JARS / "owlapi-api.jar").exists()),
    reason="needs a JDK and the OWL API (Debian's libowlapi-java)",
)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """The OWL API's findings by document and kind, from one start of Java."""
    folder = tmp_path_factory.mktemp("owl")
    documents = {
        "ontology": ontology(),
        "sample": (*ontology(), *sample_triples()),
        "wrong": (*ontology(), *turtle("nk:low a owl:ObjectProperty .")),
    }
    for name, triples in documents.items():
        serialize(triples, folder / name, RdfFormat.N_TRIPLES)
    jars = [*(JARS / f"{name}.jar" for name in OWL_API), *JARS.glob("rdf4j-*[a-z].jar")]
    source = Path(__file__).with_name("ProfileCheck.java")
    command = ["java", "-cp", os.pathsep.join(map(str, jars)), source, *documents]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    findings = {name: defaultdict(list) for name in documents}
    for line in result.stdout.splitlines():
        name, kind, detail = line.split("\t", 2)
        findings[name][kind].append(detail)
    return findings


@needs_owl_api
@pytest.mark.parametrize("document", ["ontology", "sample"])
def test_is_owl_2_dl(profile, document):
    assert int(profile[document]["axioms"][0]) > 0
    assert profile[document]["unparsed"] == []
    assert profile[document]["violation"] == []


@needs_owl_api
def test_the_profile_check_can_fail(profile):
    assert profile["wrong"]["violation"]


@pytest.fixture(scope="module")
def owlready2():
    return pytest.importorskip("owlready2", reason="needs owlready2")


@pytest.fixture(scope="module")
def hermit(owlready2, tmp_path_factory):
    """Run the HermiT that owlready2 ships, and give its inferences as (axiom, IRIs...).

    Its output is read directly, since owlready2 takes a punned IRI for one kind of entity only,
    and so drops what HermiT finds about a rule as a class.
    """
    home = Path(owlready2.__file__).with_name("hermit")
    classpath = os.pathsep.join([str(home), str(home / "HermiT.jar")])

    def infer(triples: Iterable[Triple]) -> set[tuple[str, ...]]:
        path = tmp_path_factory.mktemp("hermit") / "input.nt"
        path.write_text(ntriples([*ontology(), *triples]), "utf-8")
        main = "org.semanticweb.HermiT.cli.CommandLine"
        command = ["java", "-cp", classpath, main, "-c", "-I", path.as_uri()]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        lines = result.stdout.splitlines()
        return {(line.partition("(")[0], *re.findall("<(.*?)>", line)) for line in lines}

    return infer


@pytest.fixture(scope="module")
def sample_inferences(hermit):
    return hermit(sample_triples())


def unsatisfiable(inferences: set[tuple[str, ...]]) -> set[str]:
    nothing = term("owl:Nothing").value
    empty = [row[1:] for row in inferences if row[0] == "EquivalentClasses" and nothing in row]
    return set().union(*empty) - {nothing}


def reasoned(owlready2, triples: Iterable[Triple]):
    world = owlready2.World()
    text = io.BytesIO(ntriples([*ontology(), *triples]).encode())
    world.get_ontology("urn:example:test").load(fileobj=text, format="ntriples")
    owlready2.sync_reasoner_hermit(world, debug=0)
    return world


@needs_java
@pytest.mark.parametrize("triples", [tuple, sample_triples], ids=["alone", "with the sample"])
def test_the_ontology_is_consistent_and_has_no_unsatisfiable_class(owlready2, triples):
    assert list(reasoned(owlready2, triples()).inconsistent_classes()) == []


@needs_java
def test_every_condition_of_the_sample_can_be_met(sample_inferences):
    assert unsatisfiable(sample_inferences) == set()


@needs_java
def test_a_rule_that_no_case_can_meet_is_unsatisfiable(hermit):
    never = AllOf((Comparison("area", "<", 30.0), Comparison("area", ">", 40.0)))
    knowledge = replace(PRICE, expert_rules=(Rule("never", never, 300.0),))
    assert unsatisfiable(hermit(encode(knowledge))) == {f"{DOMAINS}price/rule/never"}


@needs_java
@pytest.mark.parametrize(
    ("owl_class", "members"),
    [
        ("nk:NeuralKnowledgeDNA", "<maze>"),
        ("nk:TerminalState", "<maze/state/goal>"),
        ("nk:Step", "<maze/experience/b1/1>, <maze/experience/b1/2>"),
        ("nk:HeldOutExperience", "<credit/experience/b1/2>"),
        ("nk:RuleDecision", "<urn:example:decision>"),
        ("<credit/constraint/adults>", "<credit/experience/b1/1>"),
        ("<credit/rule/R2>", "<credit/experience/b1/2>"),
        ("<price/rule/E1>", "<urn:example:flat>"),
    ],
)
def test_defined_classes_and_rules_find_their_members(sample_inferences, owl_class, members):
    pairs = turtle(f"{owl_class} rdfs:member {members} .")
    name = pairs[0].subject.value
    found = {row[1] for row in sample_inferences if row[0] == "Type" and row[2] == name}
    assert found == {pair.object.value for pair in pairs}


@needs_java
@pytest.mark.parametrize(
    "wrong",
    [
        "<r> a nk:ExpertRule , nk:ExtractedRule .",
        "<d> nk:input <v> ; nk:outcome <v> .",
        "<d> nk:network <n> . <n> a nk:Batch .",
        "<e> nk:split 'train' .",
        "<e> nk:reward 1e0 ; nk:inDomain <d> . <d> nk:sequential false .",
        "<c> nk:byRule <r> ; nk:source 'network' .",
    ],
)
def test_wrong_data_is_inconsistent(owlready2, wrong):
    with pytest.raises(owlready2.OwlReadyInconsistentOntologyError):
        reasoned(owlready2, turtle(wrong))
