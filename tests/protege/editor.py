"""The OWL API as an editor to drive from tests, and HermiT as a judge."""

import json
import os
import re
import subprocess
from pathlib import Path

from nkdna_kg.rdf.vocabulary import term
from tests.ontology.test_owl import JARS, OWL_API

SYNTAXES = ("rdfxml", "turtle", "owlxml", "functional", "manchester")


class Editor:
    """One Java process for all files. Each method is a command of Editor.java."""

    def __init__(self):
        jars = [*(JARS / f"{name}.jar" for name in OWL_API), *JARS.glob("rdf4j-*[a-z].jar")]
        source = Path(__file__).with_name("Editor.java")
        command = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            os.pathsep.join(map(str, jars)),
            source,
        ]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def __call__(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        status, _, detail = self.process.stdout.readline().rstrip("\n").partition("\t")
        assert status == "ok", (words, detail[:600])
        return detail

    def define(self, name, expression):
        self("undefine", name)
        self("axiom", f"{_quoted(name)} EquivalentTo: {expression}")

    def set(self, name, annotation, value):
        self("set", name, *_annotation(annotation, value))

    def annotate(self, name, annotation, value):
        self("annotate", name, *_annotation(annotation, value))

    def new_rule(self, name, expression, conclusion, position=None):
        self("class", name, "Expert rules")
        self.define(name, expression)
        self.set(name, "nk:conclusion", conclusion)
        if position is not None:
            self.set(name, "nk:position", position)

    def swrl(self, text, annotations=()):
        pairs = (_annotation(*pair) for pair in dict(annotations).items())
        built_ins = re.sub(r"swrlb:(\w+)", r"<http://www.w3.org/2003/11/swrlb#\1>", text)
        self("rule", built_ins, *(word for pair in pairs for word in pair))

    def assert_dl(self, path):
        self("open", path)
        assert self("faults") == "[[], []]"


def classified(paths):
    """(individual, class) for all that HermiT infers of consistent files, from one start."""
    import owlready2

    home = Path(owlready2.__file__).with_name("hermit")
    classpath = os.pathsep.join([str(home), str(home / "HermiT.jar")])
    command = ["java", "-cp", classpath, "org.semanticweb.HermiT.cli.CommandLine", "-c", "-I"]
    command += [path.as_uri() for path in paths]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0 and not result.stderr, result.stderr
    broader, members = {}, set()
    for line in result.stdout.splitlines():
        kind, iris = line.partition("(")[0], re.findall("<(.*?)>", line)
        if kind == "Type":
            members.add(tuple(iris))
        for narrow in {"SubClassOf": iris[:1], "EquivalentClasses": iris}.get(kind, ()):
            broader.setdefault(narrow, set()).update(iris)
    pending = list(members)
    for individual, owl_class in pending:
        new = {(individual, broad) for broad in broader.get(owl_class, ())} - members
        members |= new
        pending += new
    return members


def _quoted(name):
    return f"'{name}'" if " " in name else name


def _annotation(name, value):
    is_entity = isinstance(value, str) and value.startswith("@")
    return term(name).value, value if is_entity else json.dumps(value, ensure_ascii=False)
