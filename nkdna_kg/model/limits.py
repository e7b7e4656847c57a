"""Every limit, under its topic and with its meaning. docs/limits.md is written from this file."""

# Tables and variables

CATEGORIES = 10_000
"""Categories of a variable."""
STATES = 10_000
"""Named states of an agent."""
ARRAY_ELEMENTS = 100_000_000
"""Elements of an array variable, pixels of an image, or values in a graph's fixed batch."""
SHEET_CELLS = 50_000_000
"""Cells of a sheet, up to its furthest filled one."""
CHUNK_VALUES = 2**22
"""Values of a table that are read at a time; a larger table comes in chunks."""
SAMPLE_ROWS = 1_000_000
"""Rows that a model learns from; of more, a sample is taken."""
SAMPLE_VALUES = 2**25
"""Values in that sample, unless that leaves it under a tenth of those rows."""
CARD_CHARACTERS = 10_000
"""One text of a domain's card."""

# Archives and abbreviations

INFLATION = 200
"""Times its own size that a zip, a Minari data set, RDF or Parquet may unpack or grow to."""
INFLATION_ALLOWANCE_BYTES = 64 * 2**20
"""What it may grow to on top of that."""
PACKAGE_BYTES = 4 * 2**30
"""A package, unpacked; and again its tensors, and its rows at 8 bytes a value."""
WORKBOOK_BYTES = 2 * 2**30
"""A workbook, unpacked; and again the text in the cells of one sheet."""
CHECKPOINT_BYTES = 2**30
"""The settings and policy of a Stable-Baselines3 checkpoint, unpacked."""

# Rules, theories and missions

NESTING = 50
"""Levels in a condition, a formula, a query or SOEKS XML."""
FORMULA_OPERATIONS = 200
"""Operations in a formula."""
RULES_CHARACTERS = 2_000_000
"""A file of rules, or a theory."""
THEORY_UNITS = 500
"""Concepts, rules and bracketed parts of a theory."""
THEORY_LEVELS = 30
"""Levels of those, where one uses another."""
THEORY_INPUTS = 5_000
"""Categories and thresholds that a theory's network reads."""
MISSION_CHARACTERS = 200_000
"""A mission's file."""
SUBTASKS = 500
"""Subtasks of a mission."""
MISSION_LINKS = 5_000
"""Links of a mission; one from `ANY` counts for each subtask."""
MISSION_EPISODES = 1_000
"""Runs of a mission in one call."""

# RDF, OWL and SOEKS files

RDF_BYTES = 2 * 2**30
"""An RDF or OWL file, read or written."""
RDF_NESTING = 200
"""Levels of XML, of JSON-LD, of triple terms, or of an axiom."""
JSON_LD_CONTEXT_TERMS = 1_000
"""Terms in one JSON-LD context."""
YEAR_DIGITS = 18
"""Digits of a date's year, in triples that are checked against shapes."""
OWL_READING_SECONDS = 60.0
"""Reading OWL/XML, functional or Manchester syntax."""
REVIEW_EXPRESSIONS = 200_000
"""Parts of all the conditions in a file from an OWL editor."""
SOEKS_BYTES = 64 * 2**20
"""A SOEKS file."""

# Networks

LAYER_NEURONS = 16_384
"""Neurons in a layer that is trained here."""
ONNX_BYTES = 2**31 - 1
"""An ONNX file, with its external weights."""
NETWORK_OPERATORS = 100_000
"""Operators of an ONNX file that has functions, once those are written out."""
NETWORK_BATCH = 65_536
"""Cases in a batch, where a graph fixes their number."""
NETWORK_SECONDS = 10.0
"""The processor's time for a run of a graph."""
NETWORK_WEIGHTS_SECONDS = 1.0
"""What a graph without loops or branches gets on top of that, for each MiB of its weights."""
NETWORK_ROWS = 256
"""Rows that share this time in an adopted graph's batch; an image or other array has it alone."""
NETWORK_WORKING_BYTES = 4 * 2**30
"""Working memory of all runs in a process; the characters of text tensors are not counted."""

# Extracting rules

MAX_CONDITIONS = 1_024
"""The highest `--max-conditions`."""
POLICY_RULES = 1_024
"""The highest `--max-rules`."""
CLASS_CONCEPTS = 200
"""Classes of your graph that a domain's rules can name."""
UNIT_INPUTS = 2_000
"""Yes-or-no inputs of a network that is read unit by unit."""
KT_HIDDEN_UNITS = 64
"""Hidden units that KT reads; a larger network gets a stand-in."""
KT_LABELS = 16
"""Labels, for KT."""
KT_ANTECEDENTS = 8
"""Antecedents in one of KT's rules for a unit."""
KT_TRIALS_A_SIZE = 4_000
"""Sets of antecedents of one size that KT tries."""
KT_RULES_A_UNIT = 100
"""Rules that KT keeps for a unit."""
RULENEG_INSTANCES = 300
"""Cases that RULENEG starts a rule from."""
M_OF_N_PAIRS = 28
"""Pairs of labels for M-of-N rules, which makes 8 labels."""
CFNET_LABELS = 64
"""Labels of a CFNet."""
CFNET_CHANNELS_A_LABEL = 16
"""Channels that a CFNet keeps for a label."""
CFNET_LINKS_A_CHANNEL = 8
"""Tests in a channel."""
CFNET_ROWS = 10_000
"""Rows that a CFNet's channels are found on; of more, a sample is taken."""

# Checking and explaining

AUDIT_BOXES = 5_000
"""Boxes of cases that an audit searches for one question."""
AUDIT_BOXES_A_DOMAIN = 50_000
"""Boxes for all of a domain's questions, after which each gets only a few."""
PROOF_SECONDS = 10.0
"""Proving a domain's rules, unless more time is given."""
CHANGED_VARIABLES = 4
"""Variables in the smallest change of `--why`, where the search is not exhaustive."""
CHANGE_TRIALS = 4_096
"""Changes of one size that this search tries."""

# Reasoning

INFERRED_TRIPLES = 5_000_000
"""Inferred triples."""
RULE_MATCHES = 10_000_000
"""Matches of one rule at once."""
REASONING_STEPS = 200_000_000
"""Steps of matching, for one closure."""
COMPUTED_ROUNDS = 1_000
"""Rounds in which a rule computes from its own results."""
COMPUTED_CHARACTERS = 1_000
"""A number or text that a rule computes."""
SHAPE_QUERY_CHARACTERS = 10_000
"""A query in a shape."""
SHAPE_QUERY_OPERATORS = 200
"""Brackets and operators of a query in a shape."""
HERMIT_TRIPLES = 20_000
"""Triples for HermiT; with more, a remark says that it gave no verdict."""
HERMIT_SECONDS = 30.0
"""A run of HermiT, likewise."""

# Queries and updates

QUERY_CHARACTERS = 1_000_000
"""A query, beside its `VALUES` data."""
QUERY_CHARACTERS_WITH_DATA = 10_000_000
"""A query with that data, or an update."""
QUERY_JOINED_PATTERNS = 120
"""Triple patterns joined together, or atoms of a SWRL rule; branches of a `UNION` count apart."""
QUERY_OPERATORS = 1_000
"""Patterns and operators; and again, items in `SELECT`, `ORDER BY` and such clauses."""
QUERY_ARGUMENTS = 20_000
"""Arguments, and members of `IN` lists."""
QUERY_EXPANDED_TERMS = 500_000
"""Terms, once nested `IN`, `REPLACE`, `SUBSTR` and `REGEX` are multiplied out."""
QUERY_EXPANDED_PREFIX_CHARACTERS = 200_000_000
"""A query, reckoning every name at the length of the longest prefix."""
INDEX_TRIPLES = 10_000_000
"""Triples of experience that a query can match."""
RESULT_BYTES = 2**30
"""A result in a standard format."""
UPDATE_OPERATIONS = 10_000
"""Operations in an update."""

# The server

QUERY_SECONDS = 60.0
"""A request's work, unless `--timeout` gives another time."""
WAITING_REQUESTS = 1_000
"""Requests that wait for a worker."""
REQUEST_HEAD_BYTES = 2**20
"""The URL and headers of a request."""
ACCEPT_BYTES = 4_096
"""Its `Accept` header."""
REQUEST_PARAMETERS = 1_000
"""Its parameters."""
REQUEST_BODY_BYTES = 32 * 2**20
"""Its body, such as the hashes of about 120,000 versions in a push."""
REQUEST_PAUSE_SECONDS = 30.0
"""A pause in a request."""
UPLOAD_BYTES = 256 * 2**20
"""A file sent to the workbench."""

# Hubs, other servers and clusters

TRANSFER_BYTES = 2**30
"""One object, to or from a hub."""
VERSIONS_ASIDE_SENT = 8
"""Earlier versions whose content goes along in a transfer, for later merges."""
HUB_SECONDS = 180.0
"""The wait for a hub."""
ENDPOINT_SECONDS = 300.0
"""A SPARQL server's silence. The request is not repeated, since the server may still be at it."""
REMOTE_BYTES = 256 * 2**20
"""One answer of another server, also to `SERVICE` or `LOAD`; pages shrink to fit."""
REDIRECTS = 5
"""Redirects that `SERVICE` or `LOAD` follows."""
FETCHED_CELLS = 50_000_000
"""Values in the result of a query that is learned from another server."""
DESCRIBED_NODES = 200_000
"""Values and classes whose labels are fetched for it."""
S3_SILENCE_SECONDS = 10.0
"""The silence of an S3 server, except while a large object is sent or copied."""
S3_TRANSFER_SECONDS = 3_600.0
"""One request to an S3 server."""
CLUSTER_SECONDS = 10.0
"""The wait for a cluster's first answer."""
CLUSTER_RETRIES = 5
"""Times that a task is run again after its worker on a cluster has died."""

# Agents and skills

OBSERVED_VALUES = 4_096
"""Values in an observation, or in a continuous action."""
ACTIONS = 4_096
"""Discrete actions, counting each combination."""
EPISODE_STEPS = 2_000
"""Steps of an episode or a mission that sets no limit of its own."""
REPLAY_VALUES = 2**27
"""Values in all the steps of one run of training."""
MAZE_BLOCKS = 2_500
"""Open blocks of a maze."""
SKILLS = 1_024
"""Skills in a memory."""
SKILL_WEIGHTS = 100_000
"""Weights in a skill's policy."""
SKILL_DIMENSIONS = 128
"""Dimensions of a skill's vector."""
TASK_COORDINATES = 256
"""Numbers and labels in a task."""
PROBE_VALUES = 2**28
"""Values in the states of all skills that are taught at once."""

# Grammars, maps and sequences

GRAMMAR_SYMBOLS = 256
"""Symbols in a grammar's alphabet."""
STRING_SYMBOLS = 10_000
"""Symbols in one of its strings."""
STATE_NEURONS = 128
"""State neurons of its network."""
GRAMMAR_ROUNDS = 100_000
"""Rounds of training for that network."""
PARTITION_CELLS = 2_000
"""Cells of its state space that an automaton is read from."""
MAP_CELLS = 2_500
"""Cells of a map."""
MAP_FEATURES = 2_000
"""Numbers and categories that a map reads."""
SEQUENCE_FILE_BYTES = 64 * 2**20
"""A text file of sequences."""
SEQUENCE_LENGTH = 5_000
"""Symbols in a sequence or a cue; a longer episode is cut into several."""
SEQUENCE_SYMBOLS = 2_000_000
"""Symbols in all the sequences of a memory."""
SYMBOL_CHARACTERS = 1_000
"""A symbol."""
PUBLISHED_SEQUENCE_LENGTH = 50
"""Symbols in a sequence, with `--published`."""
PUBLISHED_SEQUENCE_SYMBOLS = 3_000
"""Symbols in all sequences, with `--published`."""
