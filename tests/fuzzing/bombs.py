"""Small inputs that ask for much, each by every way in. `BOMBS` has them with their refusals."""

import io
import json
import struct
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from pyoxigraph import Literal, RdfFormat, Triple

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.network import Attribute, Operator, OperatorGraph, Tensor
from nkdna_kg.rdf.codec import encode
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.vocabulary import term
from tests import handmade
from tests.agents.worlds import SPACES, Quiz
from tests.fuzzing import samples
from tests.fuzzing.packages import Opened, members_of, zipped
from tests.fuzzing.targets import imported, leaving_no_trace, saved, triples_in

# By name: what its refusal says, and a function of a folder and of a listener's address.
BOMBS = {}


def bomb(message, **variants):
    """Each variant is a further argument, or a pair of a message of its own and that."""

    def register(function):
        for name, given in (variants or {"": None}).items():
            said, given = given if message is None else (message, given)
            extra = [given] if variants else []
            BOMBS[f"{function.__name__} {name}".strip()] = said, function, extra
        return function

    return register


def run(name, folder, address):
    _, function, extra = BOMBS[name]
    function(folder, address, *extra)


def recorded(path):
    with leaving_no_trace(KnowledgeBase(path.parent / "knowledge")) as kb:
        kb.record("table", path, target="y")


def as_policy(path):
    imported(path, env=Quiz(SPACES["Box"]))


def inflating(members, name, *, honest):
    """A zip in which 3 GiB of spaces follow the content of `name`."""
    packer = zlib.compressobj(wbits=-15)
    data = members[name] if isinstance(members[name], bytes) else members[name].encode()
    head = packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for each, content in members.items():
            archive.writestr(
                each, head + block * 3072 + packer.flush() if each == name else content
            )
        entry = archive.getinfo(name)
        entry.compress_type, entry.CRC = zipfile.ZIP_DEFLATED, zlib.crc32(data)
        entry.file_size = len(data) + 3 * 2**30 * honest
    return packed.getvalue()


def workbook():
    import polars as pl

    pl.DataFrame({"x": [1, 2, 3], "y": ["a", "b", "a"]}).write_excel(book := io.BytesIO())
    return members_of(book.getvalue())


def policy():
    return samples.checkpoint_members(*samples.checkpoint("DQN"))


SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
CLAIMS = {"that says so": ("would unpack to more", True), "that lies": ("CRC|says", False)}


@bomb(None, **CLAIMS)
def inflating_package(folder, _, honest):
    members = members_of(samples.exported("shop", ".nkdna"))
    imported(saved(folder / "a.nkdna", inflating(members, "manifest.json", honest=honest)))


@bomb(None, **CLAIMS)
def inflating_parcel_of_a_hub(folder, _, honest):
    from nkdna_kg.exchange.offers import unpacked

    unpacked(inflating({"object": b""}, "object", honest=honest))


@bomb(None, **CLAIMS)
def inflating_sheet(folder, _, honest):
    recorded(saved(folder / "a.xlsx", inflating(workbook(), SHEET, honest=honest)))


@bomb(None, **CLAIMS)
def inflating_strings_of_a_workbook(folder, _, honest):
    recorded(saved(folder / "a.xlsx", inflating(workbook(), STRINGS, honest=honest)))


@bomb(None, **CLAIMS)
def inflating_checkpoint(folder, _, honest):
    as_policy(saved(folder / "a.zip", inflating(policy(), "data", honest=honest)))


@bomb(None, **CLAIMS)
def inflating_tensors_within_a_checkpoint(folder, _, honest):
    members = policy()
    inner = inflating(members_of(members["policy.pth"]), "archive/data.pkl", honest=honest)
    as_policy(saved(folder / "a.zip", zipped(members | {"policy.pth": inner})))


@bomb("compression", xlsx="a.xlsx", checkpoint="a.zip", package="a.nkdna")
def bzip2_which_has_no_bound(folder, _, name):
    members = {"manifest.json": "{}", "data": "{}", "policy.pth": "", SHEET: ""}
    way = {"a.xlsx": recorded, "a.zip": as_policy, "a.nkdna": imported}[name]
    way(saved(folder / name, zipped(members, zipfile.ZIP_BZIP2)))


@bomb("is no part of a package", above="../outside", absolute="{}/outside")
def member_of_a_package(folder, _, name):
    members = members_of(samples.exported("shop", ".nkdna")) | {name.format(folder.parent): "x"}
    imported(saved(folder / "a.nkdna", zipped(members)))


@bomb(None, xlsx=("workbook", "a.xlsx"), checkpoint=("lacks", "a.zip"))
def member_above(folder, _, name):
    (recorded if name == "a.xlsx" else as_policy)(saved(folder / name, zipped({"../outside": "x"})))


@bomb("not read|unpack it first|extension must be", ods="a.ods", gz="a.csv.gz", keras="a.keras")
def archive_that_is_never_opened(folder, _, name):
    path = saved(folder / name, inflating({"content.xml": b""}, "content.xml", honest=False))
    (imported if name == "a.keras" else recorded)(path)


FAR = '<row r="1048576"><c {}><v>1</v></c></row>'


@bomb(
    "cells",
    plain=FAR.format('r="XFD1048576"'),
    respelt=FAR.format("s='0' r = 'xfd1048576'"),
    prefixed='<x:row xmlns:x="a:"><x:c r="XFD1048576"><x:v>1</x:v></x:c></x:row>',
    unnumbered=f'<row r="1048576">{"<c/>" * 16_000}<c><v>1</v></c></row>',
)
def far_cell(folder, _, row):
    members = workbook()
    members[SHEET] = members[SHEET].replace(b"</sheetData>", f"{row}</sheetData>".encode())
    recorded(saved(folder / "a.xlsx", zipped(members)))


@bomb("text")
def long_text_in_many_cells(folder, _):
    members = workbook()
    members[STRINGS] = members[STRINGS].replace(b">x<", b">" + b"x" * 2**20 + b"<")
    rows = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(5, 9999))
    members[SHEET] = members[SHEET].replace(b"</sheetData>", f"{rows}</sheetData>".encode())
    recorded(saved(folder / "a.xlsx", zipped(members)))


NESTED = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(11))
ENTITIES = {
    "nested": f'<!ENTITY e0 "ha">{NESTED}<!ENTITY e "&e11;">',
    "repeated": f'<!ENTITY e "{"ha" * 100_000}">',
    "external": '<!ENTITY e SYSTEM "URL">',
}
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DOCUMENTS = {
    "rdf:RDF": f'<rdf:RDF xmlns:rdf="{RDF}"><rdf:Description><rdf:value>{{}}</rdf:value>'
    "</rdf:Description></rdf:RDF>",
    "Ontology": '<Ontology xmlns="http://www.w3.org/2002/07/owl#"><Literal>{}</Literal></Ontology>',
    "set_of_experience": "<set_of_experience><date>{}</date></set_of_experience>",
    "sparql": '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head><variable name="x"/>'
    '</head><results><result><binding name="x"><literal>{}</literal></binding></result></results>'
    "</sparql>",
    "sst": "<sst><si><t>{}</t></si></sst>",
}


def with_entities(root, entities, address):
    declared = entities.replace("URL", address)
    return f"<!DOCTYPE {root} [{declared}]>{DOCUMENTS[root].format('&e;' * 30_000)}".encode()


def entities_in(name, root, way):
    def function(folder, address, entities):
        way(saved(folder / name, with_entities(root, entities, address)))

    function.__name__ = f"entities in {name} {root}"
    bomb("entit|amplification", **ENTITIES)(function)


def as_body(syntax, path):
    """What the server does with a PUT, and LOAD with what it has fetched."""
    from nkdna_kg.exchange.rdf_bodies import triples_of

    triples_of(path.read_bytes(), syntax, "urn:base")


def as_answer_of_a_service(path):
    from nkdna_kg.sparql.relay import _whole

    _whole("urn:x", "application/sparql-results+xml", path.read_bytes())


def as_strings_of_a_workbook(path):
    recorded(saved(path, zipped(workbook() | {STRINGS: path.read_bytes()})))


def checked(path):
    KnowledgeBase(path.parent / "knowledge").check(path)


entities_in("a.rdf", "rdf:RDF", imported)
entities_in("a.xml", "rdf:RDF", imported)
entities_in("checked.owl", "rdf:RDF", checked)
entities_in("a body", "rdf:RDF", partial(as_body, RdfFormat.RDF_XML))
entities_in("a.owx", "Ontology", imported)
entities_in("a.xml", "set_of_experience", imported)
entities_in("a.xlsx", "sst", as_strings_of_a_workbook)
entities_in("results", "sparql", as_answer_of_a_service)

LONG = "urn:" + "x" * 500_000
OWL = 'xmlns="http://www.w3.org/2002/07/owl#"'
REPEATED = {
    "prefix.ttl": f"@prefix : <{LONG}> . :a :b {', '.join(f':{n}' for n in range(9999))} .",
    "namespace.rdf": f'<rdf:RDF xmlns:rdf="{RDF}" xmlns="{LONG}">{"<a/>" * 9999}</rdf:RDF>',
    "base.owx": f'<Ontology {OWL} xml:base="{LONG}">{"<IRI>a</IRI>" * 9999}</Ontology>',
    "default.rdf": f'<!DOCTYPE a [<!ATTLIST b c CDATA "{LONG}">]><a>{"<b/>" * 9999}</a>',
} | {
    f"{name}.jsonld": json.dumps({"@context": context, "@graph": [{"a:b": 1, "c": 1}] * 30_000})
    for name, context in {
        "vocabulary": {"@vocab": LONG},
        "prefix": {"a": f"{LONG}/"},
        "listed": [{"@vocab": "urn:"}, *[{"@vocab": "x" * 500}] * 999],
        "chain": {f"t{n}": f"t{n + 1}:{'x' * 5000}/" for n in range(99)}
        | {"t99": "urn:x/", "a": "t0:/"},
        "scoped": {"c": {"@id": "urn:c", "@context": {"c": LONG}}},
    }.items()
}


@bomb("written out", **{name: name for name in REPEATED})
def long_abbreviation_in(folder, _, name):
    imported(saved(folder / name, REPEATED[name]))


CONTEXTS = {
    "named": '{"@context": "URL", "a": 1}',
    "listed": '{"@context": [{}, "URL"], "a": 1}',
    "imported": '{"@context": {"@import": "URL"}, "a": 1}',
    "scoped": '{"@context": {"a": {"@id": "urn:a", "@context": "URL"}}, "a": {"b": 1}}',
    "inner": '{"urn:a": {"\\u0040context": "URL", "b": 1}}',
}


def remote_context_by(way, name):
    def function(folder, address, text):
        way(saved(folder / "a.jsonld", text.replace("URL", address)))

    function.__name__ = f"remote context by {name}"
    bomb("nothing is ever fetched", **CONTEXTS)(function)


remote_context_by(imported, "import")
remote_context_by(checked, "check")
remote_context_by(partial(as_body, RdfFormat.JSON_LD), "body")


def lying_array():
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**20, 2**20)}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    return data.getvalue() + bytes(8)


@bomb("array", npy=True, npz=False)
def lying_states(folder, _, bare):
    data = lying_array() if bare else inflating({"a.npy": lying_array()}, "a.npy", honest=False)
    states = saved(folder / "a.npy", data)
    with leaving_no_trace(KnowledgeBase(folder / "knowledge")) as kb:
        kb.learn_skills("a", [{"goal": 0}, {"goal": 1}], teacher=lambda _, x: x, states=states)


@bomb("array")
def lying_case(folder, _):
    samples.base()["image"].decide(lying_array())


@bomb("more numbers|damaged")
def tensor_of_one_number_repeated(folder, _):
    import torch

    data, tensors = samples.checkpoint("DQN")
    for name, shape in zip(tensors, [(2**29, 4), (2**29,), (2, 2**29), (2,)], strict=True):
        tensors[name] = torch.ones(1).expand(shape)
    as_policy(saved(folder / "a.zip", zipped(samples.checkpoint_members(data, tensors))))


def with_rows_claimed(parquet, rows, places):
    """Of 300 rows. The footer counts them for the file, for each column and for the row group."""
    size = int.from_bytes(parquet[-8:-4], "little")
    digits = [2 * rows >> shift & 0x7F for shift in range(0, (2 * rows).bit_length(), 7)]
    number = bytes([*(digit | 0x80 for digit in digits[:-1]), digits[-1]])
    footer = parquet[-8 - size : -8].replace(b"\x16\xd8\x04", b"\x16" + number, places)
    return parquet[: -8 - size] + footer + struct.pack("<I", len(footer)) + b"PAR1"


@bomb("a.parquet", file=1, everywhere=-1)
def lying_parquet(folder, _, places):
    import polars as pl

    pl.DataFrame({"x": range(300), "y": ["a", "b"] * 150}).write_parquet(table := io.BytesIO())
    recorded(saved(folder / "a.parquet", with_rows_claimed(table.getvalue(), 2**31, places)))


@bomb("batch b|rows", footer=False, **{"footer and batch": True})
def lying_rows_of_a_package(folder, _, agreed):
    package = Opened(samples.exported("shop", ".nkdna", with_experience=True))
    rows = package.entry["rows"]
    rows["b"] = package.put(with_rows_claimed(package.get(rows["b"]), 10**8, -1))
    if agreed:
        package.edit('"300"', f'"{10**8}"')
    imported(package.save(folder / "a.nkdna"))


def long_texts(repeated):
    """1.2 GB of text in 300 rows, as one entry of a dictionary or in pages that pack well."""
    import pyarrow as pa
    from pyarrow import parquet

    cell = pa.table({"y": pa.array(["a" * 2**22]).dictionary_encode()})
    options = {"compression": "zstd", "store_schema": False, "write_statistics": False}
    with parquet.ParquetWriter(data := io.BytesIO(), cell.schema, **options) as writer:
        for table in [cell.take([0] * 300)] if repeated else [cell] * 300:
            writer.write_table(table)
    return data.getvalue()


@bomb("would unpack", repeated=True, packed=False)
def long_texts_in_parquet(folder, _, repeated):
    recorded(saved(folder / "a.parquet", long_texts(repeated)))


@bomb("would unpack")
def long_texts_in_a_package(folder, _):
    package = Opened(samples.exported("shop", ".nkdna", with_experience=True))
    package.entry["rows"]["b"] = package.put(long_texts(True))
    imported(package.save(folder / "a.nkdna"))


def graph(nodes, **tensors):
    """It reads three numbers as `cases`, and gives three `scores`."""
    from onnx import TensorProto

    from tests.networks.models import onnx_model

    model = onnx_model(nodes, {"cases": ["n", 3]}, {"scores": ["n", 3]}, **tensors)
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.elem_type = TensorProto.DOUBLE
    return model


def endless(*, at_once):
    """Unless `at_once`, it loops only for a case with a value above 100."""
    from onnx import TensorProto, helper

    node = helper.make_node
    kinds = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "v": TensorProto.DOUBLE}
    kinds["w"] = kinds["v"]
    i, go, v, w = (
        helper.make_tensor_value_info(name, kind, [] if name < "v" else None)
        for name, kind in kinds.items()
    )
    body = helper.make_graph([node("Neg", ["v"], ["w"])], "body", [i, go, v], [go, w])
    nodes = [
        node("ReduceMax", ["cases"], ["most"], keepdims=0),
        node("Greater", ["most", "bound"], ["start"]),
        node("Loop", ["", "start", "cases"], ["scores"], body=body),
    ]
    return graph(nodes, bound=-1e300 if at_once else 100.0)


def greedy(*, folded):
    """`folded` numbers depend on no case, so an optimiser would work them out while loading."""
    from onnx.helper import make_node as node

    count, size = (64, 2**22) if folded else (1, 2**30)
    tensors = {f"shape{n}": np.array([size + n, 1, 1]) for n in range(count)}
    source = "one" if folded else "cases"
    nodes = [node("Expand", [source, name], [f"of {name}"]) for name in tensors]
    nodes += [node("Add", [f"of {name}", "cases"], [f"with {name}"]) for name in tensors]
    nodes.append(node("Concat", [f"with {name}" for name in tensors], ["all"], axis=0))
    nodes.append(node("ReduceMax", ["all"], ["scores"], axes=[0], keepdims=0))
    return graph(nodes, one=1.0, **tensors)


def laborious(start):
    """Hundreds of products, of a matrix that `start` makes."""
    from onnx.helper import make_node as node

    sizes = {
        "constants": [node("Expand", ["one", "shape"], ["m0"])],
        "cases": [node("Expand", ["most", "shape"], ["m0"])],
        "a value above 100": [
            node("Greater", ["most", "bound"], ["large"]),
            node("Where", ["large", "shape", "small"], ["chosen"]),
            node("Expand", ["one", "chosen"], ["m0"]),
        ],
    }
    nodes = [node("ReduceMax", ["cases"], ["most"], keepdims=0), *sizes[start]]
    nodes += [node("MatMul", [f"m{n}", "m0"], [f"m{n + 1}"]) for n in range(300)]
    nodes.append(node("ReduceMax", ["m300"], ["top"], keepdims=0))
    nodes.append(node("Min", ["cases", "top"], ["scores"]))
    return graph(nodes, one=1.0, bound=100.0, shape=np.array([500, 500]), small=np.array([1, 1]))


def stored_form(model):
    from nkdna_kg.exchange.networks.onnx_graph import graph_of

    return replace(graph_of(model), inputs=(), outputs=())


def one_operator(kind, *tensors):
    names = ("cases", *(tensor.name for tensor in tensors))
    return OperatorGraph(17, (Operator(kind, names, ("scores",)),), tensors)


GRAPHS = {
    "lying tensor": (
        "its shape needs",
        lambda: one_operator("Add", Tensor("w", "float64", (2**20, 2**20), bytes(8))),
    ),
    "custom code": ("does not run.*PyOp", lambda: one_operator("PyOp")),
    "endless loop": ("has a loop", lambda: stored_form(endless(at_once=True))),
    "endless for some cases": ("has a loop", lambda: stored_form(endless(at_once=False))),
    "greedy run": ("memory|alloc", lambda: stored_form(greedy(folded=False))),
    "greedy load": ("memory|alloc", lambda: stored_form(greedy(folded=True))),
    "laborious load": ("did not answer", lambda: stored_form(laborious("constants"))),
    "laborious run": ("did not answer", lambda: stored_form(laborious("cases"))),
    "laborious at times": ("did not answer", lambda: stored_form(laborious("a value above 100"))),
}


def arriving(suffix, folder, _, make):
    """From a knowledge base that checks nothing, and then decided with."""
    from nkdna_kg.runtime.onnx_bytes import model_bytes

    network = replace(handmade.linear_network(), graph=make())
    theirs, path = KnowledgeBase(folder / "theirs"), folder / f"shop{suffix}"
    unchecked = {"_triples_of": lambda knowledge, *_: encode(knowledge), "_CHECKED": {}}
    with patch.multiple("nkdna_kg.store.changes", **unchecked):
        handmade.store(theirs, replace(handmade.bare(), network=network))
        if suffix in (".nkdna", ".ttl"):
            theirs.export("shop", path)
    case = {"x": 500, "y": 0, "colour": "red"}
    with leaving_no_trace(KnowledgeBase(folder / "knowledge")) as kb:
        if suffix == ".onnx":
            kb.import_file(saved(path, model_bytes(network.graph, 3, 3)))
            case = [500, 0, 0]
        else:
            kb.import_file(path) if suffix else kb.pull(theirs.path, "shop")
    kb["shop"].decide(case)


for _suffix in (".onnx", ".nkdna", ".ttl", ""):
    _arriving = partial(arriving, _suffix)
    _arriving.__name__ = f"graph by {_suffix or 'pull'}"
    bomb(None, **GRAPHS)(_arriving)


@bomb(
    None,
    year=("digits", ("endedAt", "9" * 19 + "-01-31T00:00:00Z")),
    surrogate=("JSON array", ("axes", '["\\ud800"]')),
)
def literal_that_a_library_fails_on(folder, _, given):
    name, text = given
    valid = triples_in(samples.exported("adopted", ".nt"))
    at = next(n for n, triple in enumerate(valid) if triple.predicate == term(f"nk:{name}"))
    subject, predicate, value = valid[at]
    changed = Triple(subject, predicate, Literal(text, datatype=value.datatype))
    imported(saved(folder / "a.nt", ntriples([*valid[:at], changed, *valid[at + 1 :]])))


@bomb("too large for a float32")
def attribute_past_its_type(folder, address):
    leaky = Operator("LeakyRelu", ("cases",), ("scores",), (Attribute("alpha", number=1e308),))
    arriving(".nkdna", folder, address, lambda: OperatorGraph(17, (leaky,), ()))


def plain():
    from tests.networks.models import linear_onnx

    return linear_onnx([[1, 2], [3, 4]], [0, 0])


@bomb("outside the model's own folder|no such file", above="../x", linked="link", remote="URL")
def tensor_in_another_file(folder, address, location):
    from onnx.external_data_helper import set_external_data

    (inner := folder / "model").mkdir()
    (inner / "link").symlink_to(saved(folder / "x", bytes(16)))
    weights = (model := plain()).graph.initializer[0]
    set_external_data(weights, "weights")
    weights.external_data[0].value = location.replace("URL", address)
    weights.ClearField("raw_data")
    imported(saved(inner / "a.onnx", model.SerializeToString()))


@bomb("custom domain 'ai.onnx.contrib'")
def operator_of_a_custom_domain(folder, _):
    (model := plain()).graph.node[0].domain = "ai.onnx.contrib"
    imported(saved(folder / "a.onnx", model.SerializeToString()))


@bomb("more than|at most", cases=0, values=1)
def lying_input(folder, _, axis):
    (model := plain()).graph.input[0].type.tensor_type.shape.dim[axis].dim_value = 2**34
    imported(saved(folder / "a.onnx", model.SerializeToString()))


@bomb("functions", doubling=1, circular=0)
def functions_that_call(folder, _, step):
    from onnx import helper

    def calls(n, *pairs):
        kind = (f"F{n}", "local") if n < 40 else ("Neg", "")
        return [helper.make_node(kind[0], [a], [b], domain=kind[1]) for a, b in pairs]

    model = graph(calls(0, ("cases", "scores")))
    model.opset_import.append(helper.make_opsetid("local", 1))
    for n in range(40):
        body = calls(n + step, "ab", "bc")
        function = helper.make_function("local", f"F{n}", ["a"], ["c"], body, model.opset_import)
        model.functions.append(function)
    imported(saved(folder / "a.onnx", model.SerializeToString()))


@bomb(
    "never closed|nested",
    comments=":- " + "/* " * 300_000,
    quotes=":- " + "\u201c " * 300_000,
    negations="maybe :- " + "not " * 49 + "x > 1.",
)
def slow_theory(folder, _, text):
    from nkdna_kg.exchange.prolog.reading import read_prolog

    read_prolog(text, handmade.bare(), "a.pl")


@bomb(
    "unknown|expected|takes a number",
    spaces="IF colour = red" + " " * 200_000 + "x THEN yes",
    confidence="IF x > 1 THEN yes CONFIDENCE" + " " * 200_000 + "x",
    digits="IF x > " + "1" * 200_000 + "x THEN yes",
    interval="IF " + "1" * 200_000 + "x THEN yes",
    dotted="FUNCTION f = " + "1" * 200_000 + "x",
)
def slow_rules(folder, _, text):
    imported(saved(folder / "a.rules", text), beside_others=True, name="shop")


ESCAPES = '"' + '\\"' * 40_000


@bomb("takes a number")
def slow_mission(folder, _):
    text = f"a: TASK goal = 1 UNTIL x > 1 {ESCAPES}"
    imported(saved(folder / "a.mission", text), beside_others=True)


@bomb("not closed")
def slow_query(folder, _):
    KnowledgeBase(folder / "knowledge").query(f"ASK {{ ?a ?b {ESCAPES} }}")
