"""Sequence memories through Python, the command line, SPARQL, packages and pictures."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import xlsxwriter

from nkdna_kg import InputError, KnowledgeBase, QueryError, UnknownNameError, ValidationError
from nkdna_kg.examples import sequences as demo
from nkdna_kg.model import limits
from nkdna_kg.model.integrity import check_knowledge
from nkdna_kg.model.sequences import tensors_of
from tests.support import files_of, nkdna, write_csv

LINES = ["The cat sat on the mat.", "The dog's bowl is in the café.", "A cat, a dog and a bird."]
RECALLED = ["The cat sat on the mat", "The dog's bowl is in the café", "A cat a dog and a bird"]
CUES = ["the cat", "THE Dog's", "a"]


@pytest.fixture
def pets(empty):
    empty.learn("pets", LINES, model="sequences")
    return empty


def _file(folder, content):
    (path := folder / "lines.txt").write_bytes(content)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(LINES) + "\r\n\r\n",
        "\r".join(LINES),
        "\n \n".join(f"\t {line.replace(' ', '  ')} " for line in LINES),
        "\n".join(f'"{line}",,' for line in LINES),
        "\n".join(LINES).replace(" ", "\u00a0").replace("'", "\u2019").replace("é", "e\u0301"),
    ],
)
def test_a_file_as_people_save_it(empty, tmp_path, text):
    domain = empty.learn("pets", _file(tmp_path, text.encode()), model="sequences")
    assert [str(domain.recall(cue)) for cue in CUES] == RECALLED


@pytest.mark.parametrize(
    ("symbols", "line", "cue", "sequence"),
    [
        ("characters", "GATtACA", "GAT", tuple("GATtACA")),
        ("fields", 'Log in,"pay, late",ship', "log in", ("Log in", "pay, late", "ship")),
        ("fields", "1,5;2,5", "1,5;", ("1,5", "2,5")),
        ("words", "Login SKU-7 3.14 .NET", "login", ("Login", "SKU-7", "3.14", ".NET")),
        ("words", [1, 2, 3], [1], ("1", "2", "3")),
    ],
)
def test_kinds_of_symbols(empty, symbols, line, cue, sequence):
    domain = empty.learn("one", [line], model="sequences", symbols=symbols)
    assert domain.recall(cue).sequence == sequence


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b" \n\n", {}, "lines.txt has no sequence"),
        (b"GATTACA\nCATTAG", {}, "--symbols takes words, characters"),
        ("a b".encode("utf-16-le"), {}, "not UTF-8"),
        ("café au lait".encode("cp1252"), {}, "not UTF-8"),
        (b"a b\n" + b"a " * (limits.SEQUENCE_LENGTH + 1), {}, "line 2: it has 5,001 symbols"),
        (b"a " * 51, {"published": True}, "--no-published takes these"),
        (b"a b", {"symbols": "letters"}, "unknown kind of symbols"),
        (b"a b", {"epochs": 3}, "--epochs does not suit"),
        (b"a b", {"ignore": ["a"]}, "--ignore is for an agent's steps"),
        (b"a,b\n1,x\n2,y", {"target": "b"}, "only if its rows are an agent's steps"),
    ],
    ids=range(10),
)
def test_bad_input_is_refused_and_changes_nothing(pets, tmp_path, content, options, message):
    before = files_of(pets)
    with pytest.raises(InputError, match=message):
        pets.learn("other", _file(tmp_path, content), model="sequences", **options)
    assert files_of(pets) == before


@pytest.mark.parametrize("published", [False, True])
def test_adding_sequences_gives_the_graph_of_them_all(empty, published):
    whole = empty.learn("whole", LINES, model="sequences", published=published)
    empty.learn("parts", LINES[:1], model="sequences", published=published)
    parts = empty.learn("parts", LINES[1:])
    assert parts.knowledge.sequences.tensors == whole.knowledge.sequences.tensors
    version = parts.version
    assert empty.learn("parts", [line.upper() for line in LINES]).version == version
    with pytest.raises(InputError, match="characters need a new domain"):
        empty.learn("parts", ["ab"], symbols="characters")


def test_an_unknown_symbol_is_reported_with_its_position(pets):
    message = "unknown symbol 'sta' at position 3 of the cue; did you mean 'sat'"
    with pytest.raises(UnknownNameError, match=message):
        pets["pets"].recall("the cat sta")
    with pytest.raises(QueryError, match=message):
        pets.query('SELECT * { BIND(nk:recall("pets", "the cat sta") AS ?x) }')
    done = nkdna(pets, "recall", "pets", "the cat sta")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_command_line(empty, tmp_path):
    path = _file(tmp_path, "\n".join(LINES).encode())
    assert "3 sequences" in nkdna(empty, "learn", "pets", path, "--model", "sequences").stdout
    assert nkdna(empty, "recall", "pets", "cat", "on").stdout == RECALLED[0] + "\n"
    found = json.loads(nkdna(empty, "recall", "pets", "cat sat", "--format", "json").stdout)
    spikes = [(spike["time"], spike["symbol"], spike["cause"]) for spike in found["spikes"]]
    assert found["text"] == RECALLED[0]
    assert spikes[1:3] == [(80, "sat", "cue"), (120, "on", "after")]
    assert spikes[-1] == (280, "the", "before")


def test_recalling_loads_nothing_heavy(pets):
    code = (
        "import sys, nkdna_kg; nkdna_kg.KnowledgeBase(sys.argv[1])['pets'].recall('a');"
        "assert not {'torch', 'numba', 'polars', 'scipy', 'rdflib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, pets.path], check=False).returncode == 0


def test_sparql_completes_cues_and_shows_synapses(pets):
    rows = pets.query("""SELECT ?whole { VALUES ?cue { "the dog's" "a"@en "mat bird café mat" }
                         BIND(nk:recall("pets", ?cue) AS ?whole) }""")
    assert [row.whole for row in rows] == [*RECALLED[1:], None]
    rows = pets.query("""SELECT ?to ?span ?p {
        ?s nk:presynaptic/rdfs:label "sat" ; nk:postsynaptic/rdfs:label ?to ;
           nk:synapticSpan ?span ; nk:permeability ?p } ORDER BY ?span""")
    assert [(row.to, row.span, row.p) for row in rows] == [
        (word, n + 1, pytest.approx((1 + n / 5) ** -4))
        for n, word in enumerate(["on", "the", "mat"])
    ]
    assert len(list(pets.query("associations", domain="pets"))) == 20


@pytest.mark.parametrize("suffix", [".nkdna", ".ttl"])
def test_a_memory_travels_only_with_experience(pets, tmp_path, suffix):
    path, other = tmp_path / f"pets{suffix}", KnowledgeBase(tmp_path / "other")
    with pytest.raises(InputError, match=r"replays the sequences.*--with-experience"):
        pets.export("pets", path)
    assert not path.exists()
    pets.export("pets", path, with_experience=True)
    other.import_file(path)
    assert other["pets"].knowledge == pets["pets"].knowledge
    assert str(other.learn("pets", ["A fish swims."]).recall("a fish")) == "A fish swims"


def test_a_report_has_the_spikes_only_with_experience(empty, tmp_path):
    empty.learn("marks", ["<b>secret</b> words here"], model="sequences")
    empty.export("marks", path := tmp_path / "marks.html")
    assert "secret" not in path.read_text("utf-8")
    empty.export("marks", path, with_experience=True)
    assert "&lt;b&gt;secret&lt;/b&gt;: 1 neuron at 40 ms" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("targets", lambda x: x + 99, "its targets must be from 0"),
        ("multipliers", lambda x: x * np.nan, "its multipliers must be"),
        ("spans", lambda x: x[1:], "differ in the number"),
        ("symbols", lambda x: np.minimum(x, 0), "each symbol needs a neuron"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(pets, field, change, message):
    knowledge = pets["pets"].knowledge
    memory = knowledge.sequences
    graph = replace(memory.graph, **{field: change(getattr(memory.graph, field))})
    broken = replace(memory, tensors=tensors_of(graph, memory.taught))
    with pytest.raises(ValidationError, match=message):
        check_knowledge(replace(knowledge, sequences=broken))


def _steps(folder, *steps):
    names = ("room", "move", "next_room", "terminal")
    rows = [dict(zip(names, step.split(), strict=True), reward=0) for step in steps]
    return write_csv(folder / "steps.csv", rows)


def test_episodes_end_at_a_terminal_step_or_a_break(empty, tmp_path):
    steps = _steps(
        tmp_path, "hall up den no", "den out yard yes", "yard in den no", "shed out yard no"
    )
    walks = empty.learn("walks", steps, model="sequences", target="move", reward="reward")
    recalled = [str(walks.recall(cue)) for cue in ("hall", "yard", "shed")]
    assert recalled == ["hall up den out yard", "yard in den", "shed out yard"]
    assert nkdna(empty, "recall", "walks", "hall", "den").stdout == recalled[0] + "\n"
    assert "similarity" in nkdna(empty, "recall", "walks", "room=den").stdout
    empty.record("walks", _steps(tmp_path, "den up hall yes"))
    assert str(empty.learn("walks").recall("den")) == "den up hall"


def test_without_named_states_an_episode_is_its_actions(empty, tmp_path):
    steps = _steps(tmp_path, "0.5 up 1.5 no", "1.5 up 2.5 no", "2.5 out 0.1 yes")
    walks = empty.learn("walks", steps, model="sequences", target="move", reward="reward")
    assert str(walks.recall("up")) == "up up out"


def test_an_agent_keeps_its_network_beside_its_episodes(kb):
    network = kb["maze"].knowledge.network
    maze = kb.learn("maze", model="sequences")
    assert maze.knowledge.network == network
    assert maze.recall("1 right 4 right 7 up").sequence == (
        "1",
        "right",
        "4",
        "right",
        "7",
        "up",
        "8",
    )
    with pytest.raises(InputError, match="neither sequences nor episodes"):
        kb.learn("loans", LINES, model="sequences")
    with pytest.raises(InputError, match="has no sequences to complete"):
        kb["loans"].recall("rent")


def test_a_domain_of_lines_decides_nothing(pets):
    with pytest.raises(InputError, match="`recall` takes a cue"):
        pets["pets"].decide({})


def test_the_demo(empty):
    text = "\n".join(demo.run(empty, 0))
    assert "The pen is mightier than the sword" in text
    assert text.endswith("The proof of the pudding is in the eating")
    assert demo.made(empty[demo.DOMAIN])


def test_a_file_that_has_grown_adds_only_the_rest(empty, tmp_path, caplog):
    text = b"go to work\ngo to work\ngo to gym\ngo home\n"
    empty.learn("log", _file(tmp_path, text), model="sequences")
    empty.learn("log", ["stay home", "go home"])
    assert "has 1 of these sequences already" in caplog.text
    for times in (2, 3):
        log = empty.learn("log", _file(tmp_path, text + b"go to gym\n" * times))
        assert len(log.knowledge.sequences.taught) == 6 + times
        assert str(log.recall("go to")) == "go to gym"
    assert "starts with 4 sequences that log has learned before" in caplog.text


def test_recall_keeps_numbers_and_capitals(empty):
    lines = [
        "Take 1,000 mg",
        "It costs $1,200.50",
        "The US told us so",
        "the us army",
        "Paris is big",
    ]
    empty.learn("notes", [f"{line}." for line in lines], model="sequences")
    notes = empty.learn("notes", ["set it to -18 now"])
    cues = ["take", "costs $1,200.50", "the us told", "THE US ARMY", "paris"]
    assert [str(notes.recall(cue)) for cue in cues] == lines
    assert nkdna(empty, "recall", "notes", "set", "it", "to", "-18").stdout == "set it to -18 now\n"


@pytest.mark.parametrize("name", ["headed.csv", "bare.csv", "book.xlsx"])
def test_a_row_of_a_table_is_a_sequence_of_cells(empty, tmp_path, name):
    paths = [["Home", "Search Results", "Cart"], ["Home", "Cart"]]
    rows, path = [["step1", "step2", "step3"]] * (name != "bare.csv") + paths, tmp_path / name
    if path.suffix == ".csv":
        path.write_text("\n".join(map(",".join, rows)))
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert empty.learn("clicks", path, model="sequences").knowledge.sequences.lines == paths


def test_a_table_of_cases_is_refused(pets, loans_csv):
    before = files_of(pets)
    with pytest.raises(InputError, match=r"is a table.*made of words"):
        pets.learn("pets", loans_csv)
    with pytest.raises(InputError, match="could be a sequence, or name columns"):
        pets.learn("other", loans_csv, model="sequences")
    assert files_of(pets) == before


def test_the_published_form_says_when_it_gives_what_was_never_taught(empty):
    pets = empty.learn("pets", LINES, model="sequences", published=True)
    assert not pets.recall("the cat sat").untaught
    assert "never taught" in nkdna(empty, "recall", "pets", "bowl").stderr


def test_a_memory_says_why_it_has_no_rules(pets, tmp_path):
    pets.export("pets", path := tmp_path / "pets.html")
    done = nkdna(pets, "rules", "pets")
    assert done.stdout == ""
    assert all("memory has no rules" in text for text in (done.stderr, path.read_text("utf-8")))


def test_a_csv_file_has_one_separator_and_cells_may_span_lines(empty, tmp_path):
    (path := tmp_path / "paths.csv").write_text('step1,step2\na;b,"c\nd"\ne\tf,g\n')
    memory = empty.learn("paths", path, model="sequences").knowledge.sequences
    assert memory.lines == [["a;b", "c d"], ["e f", "g"]]
